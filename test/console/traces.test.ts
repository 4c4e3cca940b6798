import { describe, expect, it } from "vitest";
import { redactSecret } from "../../src/base/redact.ts";
import { unixTime } from "../../src/protocol/response.ts";
import { openStore } from "../../src/store/open.ts";
import { describeOnBoth } from "../background/replicas.ts";
import { checkText } from "../check/run-check.ts";
import { eventually } from "../store/replicas.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, finish, fragment, say, textReply } from "../support/chat-frames.ts";
import { temporaryDatabase } from "../support/database.ts";
import { raw, status, toSse } from "../support/engine.ts";
import { output, WEATHER } from "../support/items.ts";
import { replyOf, message as upstreamMessage } from "../support/responses-frames.ts";
import { final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const ALL = { traces: { capture: "all" } };
const UNNUMBERED = [
  fragment({ id: "a", name: "get_weather", args: "{}" }),
  ...finish("tool_calls"),
];

const listed = async (callsign) => (await callsign.get("/console/api/traces")).rows;

async function traceOf(callsign, id) {
  await eventually(async () => expect((await listed(callsign)).map((row) => row.id)).toContain(id));
  const { text } = await callsign.request("GET", `/console/api/traces/${id}`);
  const [head, ...lines] = text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const of = (kind) => lines.filter((line) => line.kind === kind);
  const reply = of("upstream_data")
    .map((line) => line.text)
    .join("");
  return { text, head, lines, of, reply };
}

describe("a trace", () => {
  it("holds the upstream's request, its frames and our events, in order", async () => {
    const { callsign, engine } = await startWithEngine([callReply("Paris")], ALL);
    const { response, events, headers } = await callsign.stream({ input: "Hi", tools: [WEATHER] });
    const { head, lines, of, reply } = await traceOf(callsign, response.id);

    expect(head).toMatchObject({
      format: "callsign-trace",
      version: 1,
      request_id: headers.get("x-request-id"),
      status: "completed",
      stored: true,
      cut: false,
    });
    expect(lines[0]).toMatchObject({
      kind: "upstream_request",
      upstream: "mock",
      protocol: "chat",
    });
    expect(lines[0].body).toEqual(engine.lastBody);
    expect(reply).toBe(toSse(callReply("Paris")));
    expect(of("event").map(({ event }) => event)).toEqual(events);
  });

  it("holds the response of a turn that was not streamed", async () => {
    const { callsign } = await startWithEngine([textReply()], ALL);
    const response = await callsign.create({ input: "Hi" });
    expect((await traceOf(callsign, response.id)).of("response")).toMatchObject([{ response }]);
  });

  it("holds the events of a background run", async () => {
    const { callsign } = await startWithEngine([textReply()], ALL);
    const { response, events } = await callsign.stream({ input: "Hi", background: true });
    const { of } = await traceOf(callsign, response.id);
    expect(of("event").map(({ event }) => event)).toEqual(events);
  });

  it.each(["sglang-grpc", "vllm-completions"])("holds the tokens sent by %s", async (protocol) => {
    const { callsign, engine } = await startWithTokens([final("Hello")], { protocol, ...ALL });
    const { id } = await callsign.create({ input: "Hi" });
    const { lines, reply } = await traceOf(callsign, id);

    expect(lines[0].body.prompt ?? lines[0].body.tokenized.input_ids).toEqual(engine.last.prompt);
    expect(reply).toContain("token_ids");
  });

  it("holds every attempt of a turn that failed before it had a response", async () => {
    const { callsign, engine } = await startWithEngine([status(500, { error: "On fire." })], ALL);
    const { headers } = await callsign.attempt({ input: "Hi" });

    const find = () => callsign.get(`/console/api/find?id=${headers.get("x-request-id")}`);
    await eventually(async () => expect(await find()).toHaveLength(1));
    const { head, of, reply } = await traceOf(callsign, (await find())[0].id);
    expect(head).toMatchObject({ status: "failed", stored: false });
    expect(head.error).toContain("On fire.");
    expect(of("upstream_status")).toHaveLength(engine.requests.length);
    expect(reply).toBe('{"error":"On fire."}'.repeat(engine.requests.length));
  });

  it("holds no key, even one that is quoted or lies across two reads", async () => {
    const secrets = [
      "sk-upstream-0123456789",
      "header-secret-1",
      "body-secret-1",
      "client-key-1",
      "tool-secret-1",
    ];
    const [api_key, header, inBody, key, authorization] = secrets;
    const frames = toSse(replyOf(upstreamMessage(secrets.join(" "))));
    const middle = frames.indexOf(api_key) + 5;
    const { callsign } = await startWithEngine(
      [raw(frames.slice(0, middle), frames.slice(middle))],
      {
        ...ALL,
        keys: [{ key }],
        upstream: {
          protocol: "responses",
          api_key,
          headers: { "x-a": header },
          body: { api_key: inBody },
        },
      },
    );

    const tools = [{ type: "mcp", server_label: "mail", connector_id: "gmail", authorization }];
    const { response } = await callsign.stream({ input: `My key is ${key}`, tools });
    const { text, reply } = await traceOf(callsign, response.id);
    expect(secrets.filter((secret) => (text + reply).includes(secret))).toEqual([]);
    expect(text).toContain("My key is [redacted]");
  });

  it("confirms no guess at another tenant's key", async () => {
    const keys = [{ key: "team-key-1" }, { key: "other-key-1", tenant: "other" }];
    const { callsign } = await startWithEngine([textReply()], { ...ALL, keys });
    const { id } = await callsign.create({ input: "other-key-0 other-key-1" });
    expect((await traceOf(callsign, id)).text).toContain("other-key-0 other-key-1");
  });

  it("hides a short key only where an upstream refuses it", async () => {
    const refusal = status(400, { error: "Bad key: test" });
    const { callsign } = await startWithEngine([refusal], {
      ...ALL,
      upstream: { api_key: "test" },
    });
    await callsign.attempt({ input: "A test" });
    await eventually(async () => expect(await listed(callsign)).toHaveLength(1));
    const { text, reply } = await traceOf(callsign, (await listed(callsign))[0].id);

    expect([text.includes("A test"), reply]).toEqual([true, '{"error":"Bad key: [redacted]"}']);
  });

  it("is found by a call of its unstored turn, and tells its repairs to the checker", async () => {
    const traces = { capture: "problems", unstored: true };
    const { callsign } = await startWithEngine([UNNUMBERED], { traces });
    const { response } = await callsign.stream({ input: "Hi", tools: [WEATHER], store: false });
    const { text } = await traceOf(callsign, response.id);

    const found = await callsign.get(`/console/api/find?id=${response.output[0].call_id}`);
    expect(found).toEqual([{ kind: "trace", id: response.id }]);
    expect(await checkText(text)).toMatchObject({
      code: 1,
      broken: expect.arrayContaining(["chat-call-index"]),
      checks: [{ result: "failed" }, { name: "callsign", findings: [] }],
      notes: expect.stringContaining("call_index_missing"),
    });
  });

  it("is not garbled by a key of one letter", async () => {
    const { callsign } = await startWithEngine([textReply("Next\nline")], {
      ...ALL,
      upstream: { api_key: "n" },
    });
    const { response, events } = await callsign.stream({ input: "Hi" });
    const { of } = await traceOf(callsign, response.id);
    expect(of("event").map(({ event }) => event)).toEqual(events);
  });

  it("keeps the reply when the request is too large for it", async () => {
    const traces = { capture: "all", turn_bytes: 30_000 };
    const { callsign } = await startWithEngine([textReply()], { traces });
    const { id } = await callsign.create({ input: "語".repeat(100_000) });
    const { text, head, lines, reply } = await traceOf(callsign, id);

    expect([head.cut, reply]).toEqual([true, toSse(textReply())]);
    expect(lines[0].text).toContain("語語語");
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(30_000);
  });

  it("stays within its size however long the reply, and keeps its failure", async () => {
    const long = [...Array.from({ length: 2000 }, () => say('"\n')), { error: "On fire." }];
    const traces = { capture: "all", turn_bytes: 30_000 };
    const { callsign } = await startWithEngine([long], { traces });
    const { response } = await callsign.stream({ input: "Hi" });
    const { text, head, of, reply } = await traceOf(callsign, response.id);

    expect(head.cut).toBe(true);
    expect(reply).toContain("On fire.");
    expect(of("event")[0].event.type).toBe("response.created");
    expect(await checkText(text)).toMatchObject({
      code: 0,
      notes: expect.stringContaining("On fire."),
    });
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(30_000);
  });
});

describe("what is traced", () => {
  const TURNS = {
    sound: [textReply(), {}],
    repaired: [UNNUMBERED, { tools: [WEATHER] }],
    failed: [[say("Sun")], {}],
    unstored: [[say("Sun")], { store: false }],
    refused: [textReply(), { input: [output("call_unknown")] }],
  };

  it.each([
    [{}, []],
    [{ capture: "problems" }, ["repaired", "failed"]],
    [{ capture: "all" }, ["sound", "repaired", "failed"]],
    [{ capture: "problems", unstored: true }, ["repaired", "failed", "unstored"]],
  ])("with %j is %j", async (traces, expected) => {
    const db = temporaryDatabase();
    const { callsign, engine } = await startWithEngine([], { db, traces });
    for (const [model, [frames, body]] of Object.entries(TURNS)) {
      engine.answer(frames);
      await callsign.attempt({ model, input: "Hi", stream: true, ...body });
    }
    await callsign.stop();

    const store = await openStore(db);
    const { rows } = await store.inspect("default").listTraces({});
    await store.close();
    expect(rows.map(({ model }) => model).reverse()).toEqual(expected);
  });
});

describeOnBoth("kept traces", (freshDatabase) => {
  const start = async (traces, settings) =>
    startWithEngine([textReply("\0\ud800")], {
      db: await freshDatabase(),
      traces: { capture: "all", ...traces },
      ...settings,
    });

  it("go with their responses", async () => {
    const { callsign } = await start();
    const { id } = await callsign.create({ input: "Hi" });
    await traceOf(callsign, id);

    await callsign.delete(`/v1/responses/${id}`);
    expect(await listed(callsign)).toEqual([]);
  });

  it("are not saved for a response that was deleted first", async () => {
    const store = await openStore(await freshDatabase());
    const head = { id: "resp_gone", request_id: "req_1", created_at: unixTime(), stored: true };
    await store.inspect("team").saveTrace(head, "{}\n", []);

    expect((await store.inspect("team").listTraces({})).rows).toEqual([]);
    await store.close();
  });

  it("lose their oldest when they outgrow their room", async () => {
    const { callsign } = await start({ total_bytes: 20_000 });
    const ids = [];
    for (let count = 0; count < 20; count++)
      ids.unshift((await callsign.create({ input: "Hi" })).id);

    await eventually(async () => {
      const rows = await listed(callsign);
      expect(rows.length).toBeGreaterThan(3);
      expect(rows.map(({ id }) => id)).toEqual(ids.slice(0, rows.length));
      expect(rows.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThanOrEqual(20_000);
    });
  });

  it("go when they are old, also once tracing is off", async () => {
    const db = await freshDatabase();
    const first = await start({}, { db });
    await traceOf(first.callsign, (await first.callsign.create({ input: "Hi" })).id);
    await first.callsign.stop();

    const { callsign } = await start({ capture: "off", max_age: "1s" }, { db });
    await eventually(async () => expect(await listed(callsign)).toEqual([]));
  });
});

describe("a key that an upstream quotes", () => {
  it("is hidden alike, however much of it a client has guessed", () => {
    const guesses = ["sk-proj-xxxx", "sk-proj-axxx", "sk-proj-abcd", "sk-proj-abcd1234"];
    const shown = guesses.map((guess) => redactSecret(`Bad value '${guess}'.`, "sk-proj-abcd1234"));
    expect(new Set(shown)).toEqual(new Set(["Bad value '[redacted]'."]));
  });
});
