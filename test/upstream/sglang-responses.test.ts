import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { textOf, typesOf } from "../support/items.ts";
import {
  added,
  CREATED,
  done,
  message,
  replyOf,
  streamOf,
  terminal,
  textDelta,
} from "../support/responses-frames.ts";

const SCHEMA = {
  type: "object",
  properties: { path: { type: "string", pattern: "(?<=/)tmp" } },
  required: ["path"],
  additionalProperties: false,
};
const REQUEST = {
  input: "Where?",
  text: { format: { type: "json_schema", name: "place", strict: true, schema: SCHEMA } },
};
const ANSWER = '{"path": "/tmp"}';

/** SGLang 1.0.1 ends a stream in this way, whatever status its scheduler gave the failure. */
const failure = (text, output = []) =>
  terminal(output, { status: "failed", error: { code: "server_error", message: text } });

async function start(answers) {
  const upstream = { protocol: "responses", profile: "sglang" };
  const started = await startWithEngine(answers, { upstream, failover: { retries: 0 } });
  started.engine.list();
  return started;
}

describe("SGLang's Responses stream", () => {
  it("is asked again with a looser schema, and its stray token is not shown", async () => {
    const stray = message("!");
    const refusal = failure("Failed to compile json grammar: Lookbehind is not supported", [stray]);
    const { callsign, engine } = await start([
      [CREATED, added(stray), textDelta(stray, 0), done(stray), refusal],
      replyOf(message(ANSWER)),
    ]);

    const { response, events } = await callsign.stream(REQUEST);
    expect([response.status, textOf(response)]).toEqual(["completed", ANSWER]);
    expect(events.map(({ delta }) => delta ?? "").join("")).toBe(ANSWER);
    expect(JSON.stringify(engine.requests.at(-1).body.text)).not.toContain('"pattern":');
  });

  it("keeps its output when it fails after the second delta", async () => {
    const item = message(ANSWER);
    const { callsign } = await start([[...streamOf(item), failure("Out of memory", [item])]]);

    const { response, events } = await callsign.stream(REQUEST);
    expect(response.status).toBe("failed");
    expect(typesOf(events)).toContain("response.output_text.delta");
  });

  it("gives a 429 when it fails for a full queue", async () => {
    const { callsign } = await start([[CREATED, failure("The request queue is full.")]]);
    expect((await callsign.attempt({ input: "Hi" })).status).toBe(429);
  });
});
