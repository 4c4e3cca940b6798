import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, finish, say, think } from "../support/chat-frames.ts";
import { raw, status, toSse } from "../support/engine.ts";
import { textOf, WEATHER } from "../support/items.ts";
import { chunking, cut, damaged, mutated, runs } from "./arbitraries.ts";

const TURN = { input: "Hi", tools: [WEATHER], store: false, stream: true };
const FRAMES = [think("Hm."), say("é🌞"), ...callReply("Paris")];

/** A router that asks its engine exactly once for each turn, and a way to hear what it makes of it. */
async function start() {
  const failover = { retries: 0, breaker_failures: 1_000_000 };
  const { engine, callsign } = await startWithEngine([], { failover });
  return (answer) => {
    engine.answer(answer);
    return callsign.attempt(TURN);
  };
}

const outcomeOf = ({ status, response }) => [status, response?.status, response?.error?.code];

// The client checks every stream, and the router fails its test if it logs an internal error.
describe("an upstream's bytes", () => {
  it("say the same in every spelling of SSE, however they are chunked", async () => {
    const hear = await start();
    const spelling = fc.record({
      start: fc.constantFrom("", "\ufeff", "\n\n", ": hello\n\n"),
      field: fc.constantFrom("data: ", "data:", "id: 1\ndata: ", "event: ping\ndata: x\n\ndata: "),
      newline: fc.constantFrom("\n", "\r\n", "\r"),
      endsBare: fc.boolean(),
    });
    const words = fc.array(fc.string({ unit: "binary" }), { maxLength: 3 });

    async function check(said, { start, field, newline, endsBare }, lengths) {
      const frames = toSse([...["So", ...said].map(say), ...finish()]);
      const text = start + frames.replace(/(?<=^|\n)data: /g, field);
      const bytes = Buffer.from((endsBare ? text.trimEnd() : text).replaceAll("\n", newline));

      const { response } = await hear(raw(...cut(bytes, lengths)));
      expect([response.status, textOf(response)]).toEqual(["completed", `So${said.join("")}`]);
    }
    await fc.assert(fc.asyncProperty(words, spelling, chunking, check), runs(60));
  });

  it("that are damaged end the turn alike however they are chunked", async () => {
    const hear = await start();
    async function check(bytes, lengths) {
      const whole = await hear(raw(bytes));
      expect(whole.status).not.toBe(500);
      expect(outcomeOf(await hear(raw(...cut(bytes, lengths))))).toEqual(outcomeOf(whole));
    }
    await fc.assert(
      fc.asyncProperty(damaged(Buffer.from(toSse(FRAMES))), chunking, check),
      runs(60),
    );
  });

  it("that complain in any shape give an error in OpenAI's", async () => {
    const hear = await start();
    const error = {
      message: "No.",
      type: "bad",
      code: "no",
      param: "input",
      metadata: { raw: "{}" },
    };
    const body = mutated({ error, message: "No.", detail: [{ loc: ["body"], msg: "No." }] });

    async function check(code, complaint) {
      const reply = await hear(status(code, complaint));
      expect([400, 404, 429, 502, 503]).toContain(reply.status);
      expect(reply.error).toMatchObject({ type: expect.any(String), message: expect.any(String) });
    }
    const code = fc.constantFrom(400, 401, 404, 422, 429, 500);
    await fc.assert(fc.asyncProperty(code, body, check), runs(100));
  });
});
