import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { COMMAND } from "../support/project.ts";

const WRITER = ["--import", "tsx", fileURLToPath(new URL("log-writer.ts", import.meta.url))];

/** Starts Node with nobody reading its standard output, and waits for a match on standard error. */
async function startUnread(args, pattern) {
  const child = spawn(process.execPath, args, { env: { PATH: process.env.PATH } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit");

  let printed = "";
  child.stderr.on("data", (bytes) => {
    printed += bytes;
  });
  await expect.poll(() => printed, { timeout: 20_000 }).toMatch(pattern);
  return { child, exited, match: pattern.exec(printed) };
}

describe("a log that nobody reads", () => {
  it("stops neither the server's answers nor its exit on SIGTERM", async () => {
    const args = [COMMAND, "serve", "--port", "0", "--db", ":memory:"];
    const { child, exited, match } = await startUnread(args, /serving (\S+)\n/);
    const requests = 1500;
    for (let count = 0; count < requests; count++) {
      const reply = await fetch(`${match[1]}/responses/${"x".repeat(90)}`);
      expect((await reply.json()).error.message).toContain("not found");
    }
    const log = [];
    child.once("exit", () => child.stdout.on("data", (bytes) => log.push(bytes)));

    child.kill("SIGTERM");
    expect(await exited).toEqual([0, null]);
    if (!child.stdout.closed) await once(child.stdout, "close");
    expect(log.join("")).not.toContain("Stopping");
  });

  it("loses the lines past 4 MiB, and says how many once it is read again", async () => {
    const { child } = await startUnread(WRITER, /Logged/);
    const lines = (await text(child.stdout)).trimEnd().split("\n");
    const [notice, ...kept] = lines.map((line) => JSON.parse(line)).reverse();

    expect(kept.map(({ line }) => line).reverse()).toEqual([...kept.keys()]);
    expect(lines.join("\n").length / 2 ** 20).toBeCloseTo(4, 1);
    expect(notice).toMatchObject({ level: "error", lines: 10_000 - kept.length });
  });

  it.each([
    ["has crashed", "crash", [1, null]],
    ["writes to a blocking pipe", "blocked", [null, "SIGKILL"]],
  ])("does not keep alive a process that %s", async (_, ending, status) => {
    const { exited } = await startUnread([...WRITER, ending], /Logged/);
    expect(await exited).toEqual(status);
  });
});
