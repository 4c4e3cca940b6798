import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { limitFileSize } from "./file-size-limit.ts";

export const PASSWORD = "never-to-be-printed";

const START_ATTEMPTS = 20;

/** Runs SQL through a connection of its own, as another program would, and returns the rows. */
export async function query(url, text, values) {
  const client = await connect(url);
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

export async function connect(url) {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const client = new pg.Client({ connectionString: url, types });
  // Tests kill the server under their own connections.
  client.on("error", () => {});
  await client.connect();
  return client;
}

export class PostgresServer {
  #program;
  #folder;
  #options;
  #port;
  #running;
  #databases = 0;

  constructor(program) {
    this.#program = realpathSync(program);
  }

  async create() {
    const account = unprivilegedAccount();
    this.#folder = mkdtempSync(join(tmpdir(), "callsign-postgres-"));
    if (account) chownSync(this.#folder, account.uid, account.gid);
    this.#options = { ...account, cwd: this.#folder, env: { LC_ALL: "C" } };
    this.#port = await freePort();

    writeFileSync(join(this.#folder, "password"), PASSWORD);
    const flags = "-D data -U admin --pwfile password -A scram-sha-256 -E UTF8 --no-sync";
    const initdb = join(dirname(this.#program), "initdb");
    await promisify(execFile)(initdb, flags.split(" "), this.#options);
    await this.start();
  }

  url(database = "postgres") {
    return `postgres://admin:${PASSWORD}@127.0.0.1:${this.#port}/${database}`;
  }

  /** The URL of a new, empty database. `options` are those of CREATE DATABASE. */
  async freshDatabase(options = "") {
    const name = `test_${++this.#databases}`;
    await query(this.url(), `create database ${name} ${options}`);
    return this.url(name);
  }

  /** Starts the server unless it is running, on the same port as before, and waits for it. */
  async start() {
    // Just after a kill, the old processes may not have let go of their shared memory.
    for (let attempt = 1; !this.#running; attempt++) {
      const running = this.#spawn();
      if (await this.#answers(running.child)) this.#running = running;
      else if (attempt === START_ATTEMPTS) throw new Error(`PostgreSQL failed:\n${running.log}`);
    }
  }

  /** `kill -9` for the server and all its processes, as when its machine loses power. */
  async kill() {
    if (!this.#running) return;
    const { child, exited } = this.#running;
    this.#running = undefined;

    // Stopped first, so that it neither starts nor reaps a process while they are listed.
    child.kill("SIGSTOP");
    for (const pid of childrenOf(child.pid)) process.kill(pid, "SIGKILL");
    child.kill("SIGKILL");
    await exited;
  }

  /** Caps each file that its processes write, present and future ones, until it is restarted. */
  async limitFiles(bytes) {
    const { pid } = this.#running.child;
    const { uid, gid } = this.#options;
    // Any of them may have ended by now, of an earlier limit or of its own accord.
    const limit = (each) => limitFileSize(each, bytes, { uid, gid }).catch(() => {});
    await limit(pid);
    await Promise.all(childrenOf(pid).map(limit));
  }

  async restart() {
    await this.kill();
    await this.start();
  }

  async remove() {
    this.#running?.child.kill("SIGQUIT");
    await this.#running?.exited;
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }

  #spawn() {
    // Without fsync a commit still reaches the kernel, which outlives every kill here.
    const settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"];
    const flags = ["-D", "data", "-p", this.#port, ...settings.flatMap((each) => ["-c", each])];
    const child = spawn(this.#program, flags, {
      ...this.#options,
      stdio: ["ignore", "ignore", "pipe"],
    });

    const running = { child, exited: once(child, "exit"), log: "" };
    child.stderr.on("data", (text) => {
      running.log = (running.log + text).slice(-4000);
    });
    return running;
  }

  async #answers(child) {
    while (child.exitCode === null && child.signalCode === null) {
      await pause(50);
      if (await query(this.url(), "select 1").catch(() => false)) return true;
    }
    return false;
  }
}

/** PostgreSQL refuses to run as root. */
function unprivilegedAccount() {
  if (process.getuid?.() !== 0) return undefined;
  const name = spawnSync("id", ["postgres"]).status === 0 ? "postgres" : "nobody";
  const id = (flag) => Number(execFileSync("id", [flag, name], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

function childrenOf(parent) {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid="], { encoding: "utf8" });
  const pairs = table.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  return pairs.filter(([, ppid]) => ppid === parent).map(([pid]) => pid);
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
