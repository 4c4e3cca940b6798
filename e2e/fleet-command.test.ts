import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import Database from "better-sqlite3";
import { describe, expect, it, vi } from "vitest";
import { temporaryFolder } from "../test/support/callsign.ts";
import { say } from "../test/support/chat-frames.ts";
import { clientFor } from "../test/support/client.ts";
import { held } from "../test/support/engine.ts";
import { startWorker, startWorkers } from "../test/support/fleet.ts";
import { textOf } from "../test/support/items.ts";
import { describeWithPostgres, PASSWORD } from "../test/support/postgres.ts";
import { COMMAND } from "../test/support/project.ts";
import { serve } from "./support/built-command.ts";
import { runProgram } from "./support/run-program.ts";

describe("SIGHUP", () => {
  async function start() {
    const [a, b] = await startWorkers("a", "b");
    const file = join(temporaryFolder(), "callsign.yaml");
    const settings = ({ url }, key) => `keys: [{key: ${key}}]\nupstreams: [{urls: ["${url}"]}]\n`;
    writeFileSync(file, settings(a, "old-key"));
    const router = await serve("--config", file);

    async function reload(text, expected) {
      writeFileSync(file, text);
      router.signal("SIGHUP");
      await vi.waitFor(() => expect(router.output()).toContain(expected), 10_000);
    }
    const ask = (key) => clientFor(router.origin, key).attempt({ input: "Hi" });
    return { router, reload, ask, next: settings(b, "new-key") };
  }

  it("reloads upstreams and keys, and says what needs a restart", async () => {
    const { reload, ask, next } = await start();
    await reload(`${next}dialect: open-responses`, "A change to dialect takes effect at a restart");

    expect((await ask("old-key")).status).toBe(401);
    expect(textOf((await ask("new-key")).body)).toBe("b");
  });

  it.each([
    ["is not YAML", "keys: [{key: new-key", "Not reloaded"],
    ["has a wrong setting", "keys: [{key: new-key}]\nupstraems: []", "The nearest is 'upstreams'"],
    ["is empty", "", "have no keys"],
    [
      "names a tokenizer that is not there",
      "keys: [{key: new-key}]\nupstreams: [{urls: [grpc://127.0.0.1:1], tokenizer: ./none}]",
      "is no folder",
    ],
  ])("keeps the old ones when the file %s", async (_, text, expected) => {
    const { router, reload, ask } = await start();
    await reload(text, expected);

    expect(textOf((await ask("old-key")).body)).toBe("a");
    expect([(await ask("new-key")).status, (await ask()).status]).toEqual([401, 401]);
    expect(router.output()).not.toContain("new-key");
  });
});

describe("SIGTERM", () => {
  it("fails a stream that outlasts the time to drain, and tells its client", async () => {
    const worker = await startWorker("a", { answer: held([say("Half")]) });
    const router = await serve("--upstream", worker.url, "--timeouts-drain", "0.2");
    const stream = await clientFor(router.origin).open({ input: "Hi" });
    await stream.until("response.output_text.delta");

    const stopped = router.stop();
    expect((await stream.end()).error.message).toContain("was stopped");
    expect(await stopped).toEqual({ code: 0, signal: null });
  });

  /** Stops a router in mid-stream, while another program holds its database. */
  async function stopWhileLocked() {
    const worker = await startWorker("a", { answer: held([say("Half")]) });
    const db = join(temporaryFolder(), "callsign.db");
    const router = await serve("--upstream", worker.url, "--timeouts-drain", "0.2", "--db", db);
    const stream = await clientFor(router.origin).open({ input: "Hi" });
    await stream.until("response.output_text.delta");

    const other = new Database(db).exec("begin immediate");
    return { stream, other, stopped: router.stop() };
  }

  it("tells its client also when the database is slow to store the failure", async () => {
    const { stream, other, stopped } = await stopWhileLocked();
    await pause(1200);
    other.close();
    expect((await stream.end()).error.message).toContain("was stopped");
    expect(await stopped).toEqual({ code: 0, signal: null });
  });

  it("exits with status 1 when the database stays locked", async () => {
    const { other, stopped } = await stopWhileLocked();
    expect(await stopped.finally(() => other.close())).toEqual({ code: 1, signal: null });
  });
});

describeWithPostgres("the built command on PostgreSQL", (postgres) => {
  async function callsign(...args) {
    const { code, stderr } = await runProgram(process.execPath, [COMMAND, ...args]);
    expect(code, stderr).toBe(0);
  }

  it("takes over an SQLite file's chain by export and import, under sgl-router's flags", async () => {
    const folder = temporaryFolder();
    const [file, dump, url] = [
      join(folder, "callsign.db"),
      join(folder, "all.jsonl"),
      await postgres.freshDatabase(),
    ];
    const worker = await startWorker("a");
    const keys = ["--tenant-api-key", "team:secret", "--tenant-api-key", "other:another"];

    const laptop = await serve("--db", file, "--upstream", worker.url, ...keys);
    const { id } = await clientFor(laptop.origin, "secret").create({ input: "Remember me" });
    await callsign("export", dump, "--db", file);
    await callsign("import", dump, "--db", url);

    const fleet = await serve(
      "--worker-urls",
      worker.url,
      "--history-backend",
      "postgres",
      "--postgres-db-url",
      url,
      ...keys,
    );
    const next = { previous_response_id: id, input: "Go on" };
    expect((await clientFor(fleet.origin, "another").attempt(next)).status).toBe(400);
    await clientFor(fleet.origin, "secret").create(next);
    expect(worker.posts.at(-1).body.messages[0].content).toBe("Remember me");
    expect(fleet.output()).not.toContain(PASSWORD);
  });

  it("deletes what is past its retention", async () => {
    const router = await serve("--db", await postgres.freshDatabase(), "--retention", "1s");
    const client = clientFor(router.origin);
    const { id } = await client.create({ model: "demo", input: "Hi", max_output_tokens: 1 });
    await vi.waitFor(
      async () => expect((await client.request("GET", `/v1/responses/${id}`)).status).toBe(404),
      15_000,
    );
  });
});
