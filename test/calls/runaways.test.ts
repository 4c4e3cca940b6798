import { describe, expect, it } from "vitest";
import { BACKENDS } from "../support/backends.ts";
import { startWithEngine } from "../support/callsign.ts";
import { finish, fragment, say, textReply, think } from "../support/chat-frames.ts";
import { held } from "../support/engine.ts";
import { assistant, textOf, user } from "../support/items.ts";
import { message, replyOf } from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";
import { final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";
import { ASK, leaked, PEARS, runnable } from "./look.ts";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

describe("an upstream's cap on output tokens", () => {
  const upstream = { max_output_tokens: 100 };

  it.each([
    [undefined, 100],
    [5000, 100],
    [50, 50],
  ])("turns a client's limit of %s into %s", async (max_output_tokens, sent) => {
    const { callsign, engine } = await startWithEngine([textReply()], { upstream });
    await callsign.create({ input: "Hi", max_output_tokens });
    expect(engine.lastBody.max_tokens).toBe(sent);
  });

  it("reaches a Responses upstream", async () => {
    const { callsign, engine } = await startResponses([replyOf(message())], { upstream });
    await callsign.create({ input: "Hi" });
    expect(engine.lastBody.max_output_tokens).toBe(100);
  });

  it("reaches an engine at token level", async () => {
    const { callsign, engine } = await startWithTokens([final("Hi")], { upstream });
    await callsign.create({ input: "Hi" });
    expect(engine.last.maxTokens).toBe(100);
  });

  it("is named when it cuts the summary of a compaction", async () => {
    const { callsign, engine } = await startWithEngine(
      [[say("So far"), ...finish("length", 100)]],
      { upstream },
    );
    const input = [user("One"), assistant("Two"), user("Three")];
    const { error } = await callsign.request("POST", "/v1/responses/compact", {
      model: "m",
      input,
    });

    expect(error.message).toContain("'max_output_tokens' of upstream 'mock'");
    expect(engine.requests).toHaveLength(1);
  });

  it("shows a cut that the engine reports as a finished call", async () => {
    const call = fragment({ index: 0, id: "a", name: "look", args: PEARS });
    const { callsign } = await startWithEngine([[call, ...finish("tool_calls", 100)]], {
      upstream,
    });
    const response = await callsign.create(ASK);
    expect([response.status, runnable(response)]).toEqual(["incomplete", []]);
  });
});

describe("the guard against loops", () => {
  const upstream = { stop_loops: true };
  const paragraph = times(150, (index) => `step ${index}`).join(", ");

  it.each([
    ["a sentence", () => say("Let me check the file again. ")],
    ["one character", () => say("!!!!!!!!")],
    ["a paragraph", () => say(paragraph)],
    ["its reasoning", () => think("Wait, no. ")],
    [
      "a call's arguments",
      (at) => fragment({ index: 0, name: "look", args: at ? "pears and " : '{"q":"' }),
    ],
    ["a call", (index) => fragment({ index, id: `c${index}`, name: "look", args: PEARS })],
    ["a leaked call", () => say(leaked())],
  ])("ends a reply that repeats %s, and stops the engine", async (_, frame) => {
    const { callsign, engine } = await startWithEngine([held(times(900, frame))], { upstream });
    const { response } = await callsign.stream(ASK);

    expect([response.status, response.incomplete_details, runnable(response)]).toEqual([
      "incomplete",
      { reason: "repetition" },
      [],
    ]);
    await engine.requests[0].closed;
    expect(await callsign.repairs()).toMatchObject({ loop_stopped: 1 });
  });

  it.each(BACKENDS)("works on $backend", async ({ start, says }) => {
    const { callsign } = await start([says("again and ".repeat(600))], { upstream });
    expect((await callsign.create(ASK)).incomplete_details).toEqual({ reason: "repetition" });
  });

  it.each([
    ["a table whose rows differ", times(2000, (index) => `| row ${index} | same | same |\n`)],
    ["a short run of one line", ["Start\n", ...times(100, () => "0, 0, 0, 0, 0, 0,\n"), paragraph]],
    ["a long passage a few times", times(7, () => paragraph)],
  ])("leaves alone %s", async (_, pieces) => {
    const { callsign } = await startWithEngine([[...pieces.map(say), ...finish()]], { upstream });
    const response = await callsign.create(ASK);
    expect([response.status, textOf(response)]).toEqual(["completed", pieces.join("")]);
  });

  it("is off unless it is asked for", async () => {
    const { callsign } = await startWithEngine([textReply("again and ".repeat(600))]);
    expect((await callsign.create(ASK)).status).toBe("completed");
  });
});
