// What Linux's /proc tells of a process and its descendants.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const MS_PER_TICK = 10;
const LISTENING = "0A";
/** 127.0.0.1, alone or mapped into IPv6, and ::1. */
const LOOPBACK = /^(0100007F|0{16}FFFF00000100007F|0{24}01000000):/;

/** A process, a thread or a descriptor may end while it is being asked about. */
function unlessGone<Value>(read: () => Value[]): Value[] {
  try {
    return read();
  } catch {
    return [];
  }
}

const readFile = (path: string) => unlessGone(() => [readFileSync(path, "utf8")]);
const listFolder = (path: string) =>
  unlessGone(() => readdirSync(path)).map((name) => `${path}/${name}`);
const readThreads = (pid: number, file: string) =>
  listFolder(`/proc/${pid}/task`).flatMap((thread) => readFile(`${thread}/${file}`));
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function treeOf(pid: number): number[] {
  const children = readThreads(pid, "children").join(" ").split(" ").filter(Boolean);
  return [pid, ...children.flatMap((child) => treeOf(Number(child)))];
}

/**
 * User and system time. The scheduler counts it in nanoseconds, but only for living threads. The
 * count in ticks also has the threads and children that have ended, and is larger only if some have.
 */
function cpuMsOf(pid: number): number {
  const living = sum(readThreads(pid, "schedstat").map((line) => Number.parseInt(line, 10))) / 1e6;
  const ticks = readFile(`/proc/${pid}/stat`).flatMap((line) =>
    line.split(") ").at(-1).split(" ").slice(11, 15).map(Number),
  );
  return Math.max(living, sum(ticks) * MS_PER_TICK);
}

export const cpuMsOfTree = (pid: number) => sum(treeOf(pid).map(cpuMsOf));

export function megabytesOfTree(pid: number, field: "VmRSS" | "VmHWM"): number {
  const statuses = treeOf(pid).flatMap((each) => readFile(`/proc/${each}/status`));
  const kibibytes = statuses.map((text) => Number.parseInt(text.split(`${field}:`)[1] ?? "0", 10));
  return (sum(kibibytes) * 1024) / 1e6;
}

/** Whether the tree has a TCP listener that another machine could reach. */
export function listensBeyondLoopback(pid: number): boolean {
  const descriptors = treeOf(pid).flatMap((each) => listFolder(`/proc/${each}/fd`));
  const own = new Set(descriptors.flatMap((path) => unlessGone(() => [readlinkSync(path)])));
  const lines = ["tcp", "tcp6"].flatMap((table) => readFile(`/proc/${pid}/net/${table}`));

  return lines
    .flatMap((table) => table.split("\n"))
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === LISTENING && own.has(`socket:[${fields[9]}]`))
    .some(([, address]) => !LOOPBACK.test(address));
}
