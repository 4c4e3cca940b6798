import { describe, expect, it } from "vitest";
import { toSse } from "./build-stream.ts";
import { set } from "./mutate.ts";
import { checkText, toLines } from "./run-check.ts";
import { call, failed } from "./sound-streams.ts";

const DONE = "data: [DONE]\n\n";
const unfinished = (events) => toSse(events).replace(DONE, "");

function exchange(reads, { protocol = "responses", status = 200 } = {}) {
  return [
    { kind: "upstream_request", upstream: "local", protocol, path: "responses", body: {} },
    { kind: "upstream_status", status },
    ...reads.map((text) => ({ kind: "upstream_data", text })),
  ];
}

const sent = (events) => events.map((event) => ({ kind: "event", event }));

function trace(header, ...records) {
  const head = { format: "callsign-trace", version: 1, id: "resp_1", cut: false, ...header };
  return toLines([head, ...records.flat().map((record, ms) => ({ ms, ...record }))]);
}

const sound = exchange([toSse(call)]);
const early = exchange([unfinished(call.slice(0, 4))]);
const torn = exchange([toSse(call).slice(0, 700)]);
const renamed = set("item.done", "item.name", "leap")(call).slice(0, -1);
const mismatch = set("failed", "response.error", { code: "upstream_stream_mismatch" })(failed);
const error = { type: "error", error: { type: "x", code: "x", message: "Busy", param: null } };

describe("a trace of Callsign's", () => {
  it("is checked side by side, with the line of the record that an event begins in", async () => {
    const body = toSse(set("completed", "response.output.0.call_id", "call_9")(call));
    const at = body.indexOf('{"type":"response.completed"') + 5;
    const reads = [body.slice(0, 50), body.slice(50, at), body.slice(at)];
    const others = [{ kind: "repair", repair: "ids_changed" }, { kind: "later" }];

    expect(await checkText(trace({}, exchange(reads), others, sent(call)))).toMatchObject({
      code: 1,
      results: { 'upstream "local", exchange 1': "failed", callsign: "passed" },
      findings: [{ rule: "item-identity-stable", event: 7, line: 5 }],
    });
  });

  it.each([
    [
      "a hang-up after the terminal event",
      {},
      [exchange([toSse(call).slice(0, -6)]), sent(call)],
      [],
    ],
    ["an unstreamed turn", {}, [sound, { kind: "response", response: call.at(-1).response }], []],
    ["its size limit", { cut: true }, [torn, sent(call.slice(0, 3))], []],
    ["a client that left", { status: "cancelled" }, [torn, sent(call.slice(0, 3))], []],
    ["a hang-up at a mismatch", {}, [torn, sent(mismatch)], []],
    ["a hang-up at an error", {}, [exchange([unfinished([call[0], error])]), sent(failed)], []],
    [
      "a retry after a contradiction",
      {},
      [exchange([unfinished(renamed)]), sound, sent(call)],
      ["item-identity-stable"],
    ],
    ["an upstream that broke off", {}, [early, sent(failed)], ["terminal-present"]],
    [
      "an upstream that broke off before the limit",
      { cut: true },
      [early, torn],
      ["terminal-present"],
    ],
    [
      "an unended last event",
      {},
      [exchange([unfinished(call).trimEnd()]), sent(call)],
      ["sse-blank-line"],
    ],
    ["no end of Callsign's own", {}, [sound, sent(call.slice(0, -1))], ["terminal-present"]],
  ])("with %s has just the faults that it should", async (_, header, records, broken) => {
    expect(await checkText(trace(header, ...records))).toMatchObject({
      broken,
      code: broken.length,
    });
  });

  it.each([
    ["of tokens", exchange(['data: {"text":"Hi"}\n\n'], { protocol: "sglang" })],
    ["that was refused", exchange(['{"error":{}}'], { status: 400 })],
    ["that was not streamed", exchange(["{}"])],
  ])("passes over an exchange %s", async (_, records) => {
    const { results } = await checkText(trace({}, records, sent(call)));

    expect(Object.values(results)).toEqual(["not_shown", "passed"]);
  });

  it.each([
    ["a later version", trace({ version: 2 }, sent(call)), /version 2/],
    ["a torn record", trace({}, sent(call)).slice(0, -9), /line 9 is not JSON/],
    ["a refusal alone", trace({}, exchange([], { status: 429 })), /no stream to check.*429/],
  ])("with %s cannot be checked", async (_, saved, cause) => {
    expect(await checkText(saved)).toMatchObject({ code: 2, error: expect.stringMatching(cause) });
  });
});
