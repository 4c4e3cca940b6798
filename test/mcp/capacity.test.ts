import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { FairPool } from "../../src/base/fair-pool.ts";
import { eventually } from "../store/replicas.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { serveCommand } from "../support/command.ts";
import { held, startEngine } from "../support/engine.ts";
import { bulkCommand } from "../support/mcp-bulk.mjs";
import { isRunning } from "../support/mcp-processes.ts";
import { promptLines, shopTool, startWithBulk, uses } from "../support/mcp-server.ts";

const keys = ["a", "b"].map((tenant) => ({ key: `key-of-tenant-${tenant}`, tenant }));

/** Each leaves room for one session of each tenant. */
const CAPS = {
  stdio: { max_processes: 2, queue_wait: 0.05 },
  json: { max_connections: 4, queue_wait: 0.05 },
};

/** Leaves a turn waiting for its model, with its session open. The returned function ends it. */
async function occupy({ callsign, engine, ask }) {
  const waiting = held([], textReply());
  const before = engine.requests.length;
  engine.answer(waiting);
  // An earlier turn's process may still be ending.
  let turn;
  await eventually(async () => {
    turn ??= callsign.attempt(ask()).then(({ status }) => {
      if (status === 503) turn = undefined;
    });
    expect(engine.requests.length).toBeGreaterThan(before);
  });
  engine.answer(textReply());
  return () => {
    waiting.release();
    return turn;
  };
}

describe.each(Object.keys(CAPS))("past the cap on sessions over %s", (transport) => {
  const start = (mcp) =>
    startWithBulk([textReply()], { transport, keys, mcp: { ...CAPS[transport], ...mcp } });

  it("a request gets a 503, even as a stream, while another tenant is served", async () => {
    const started = await start();
    const { callsign, ask } = started;
    const free = await occupy(started);

    const { status, headers, error } = await callsign.attempt(ask({ stream: true }));
    expect([status, headers.get("retry-after")]).toEqual([503, "1"]);
    expect(error.message).toContain(`mcp.${Object.keys(CAPS[transport])[0]}`);
    expect((await callsign.withKey(keys[1].key).create(ask())).output[0].tools).not.toEqual([]);
    await free();
  });

  it("a request waits for a session to end", async () => {
    const started = await start({ queue_wait: 20 });
    const free = await occupy(started);
    const next = started.callsign.create(started.ask());
    await free();
    expect((await next).output[0].tools).not.toEqual([]);
  });

  it("the model is told that its call was not made", async () => {
    const started = await start();
    const { callsign, engine, ask } = started;
    const { id } = await callsign.create(ask());
    const free = await occupy(started);

    engine.answer(uses("give"), textReply());
    await callsign.create(ask({ previous_response_id: id }));
    expect(promptLines(engine).at(-1)).toContain("The call was not made.");
    await free();
  });

  it("an approval is refused before it is used up", async () => {
    const started = await start();
    const { callsign, engine, ask } = started;
    const asking = { require_approval: "always" };
    engine.answer(uses("give", { text: "given" }));
    const { id, output } = await callsign.create(ask({}, asking));
    const approval = { approval_request_id: output.at(-1).id, approve: true };
    const input = [{ type: "mcp_approval_response", ...approval }];
    const approve = () => callsign.attempt(ask({ previous_response_id: id, input }, asking));

    const free = await occupy(started);
    expect((await approve()).status).toBe(503);
    await free();
    await eventually(async () => expect((await approve()).body.output[0].output).toBe("given"));
  });
});

it("calls that find no further connection run one after another", async () => {
  const texts = ["one", "two", "three", "four"];
  const calls = texts.map((text) => ["mcp__shop__give", { text }]);
  const answers = [callsReply(...calls), textReply()];
  const { callsign, ask } = await startWithBulk(answers, { mcp: { max_connections: 2 } });
  const { output } = await callsign.create(ask());
  expect(output.slice(1, -1).map((call) => call.output)).toEqual(texts);
});

it("a pool serves first the tenant that holds least, and forgets a waiter that leaves", async () => {
  const pool = new FairPool(10);
  const holdings = Array.from({ length: 10 }, () => pool.tryTake("a", 1)).filter(Boolean);
  expect(holdings).toHaveLength(8);
  const others = ["b", "c"].map((tenant) => pool.tryTake(tenant, 1));

  const served = [];
  const leaving = new AbortController();
  const wait = (tenant, { signal } = new AbortController()) =>
    pool.take(tenant, 1, 20_000, signal).then(() => served.push(tenant));
  const [a, gone, d] = [wait("a"), wait("gone", leaving), wait("d")];
  leaving.abort();
  await expect(gone).rejects.toThrow("aborted");

  for (const release of [...others, ...holdings]) release();
  await Promise.all([a, d]);
  expect(served).toEqual(["d", "a"]);
});

it("a busy stdio server and its child end when the router is killed", async () => {
  const folder = temporaryFolder();
  const [config, file] = ["config.yaml", "pids"].map((name) => join(folder, name));
  const engine = await startEngine(uses("block", { file }));
  const mcp = { servers: { shop: bulkCommand() } };
  writeFileSync(config, JSON.stringify({ upstreams: [{ urls: [engine.url] }], mcp }));
  engine.list({ id: "test-model" });
  const router = await serveCommand(["--config", config]);

  const turn = router.attempt({ input: "Go", tools: [shopTool({})] }).catch(() => {});
  const pids = await eventually(() => JSON.parse(readFileSync(file, "utf8")));
  expect(pids.map(isRunning)).toEqual([true, true]);

  router.signal("SIGKILL");
  await turn;
  await eventually(() => expect(pids.map(isRunning)).toEqual([false, false]));
});
