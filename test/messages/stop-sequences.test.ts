import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { HARNESSES, MODEL } from "../backends/harnesses.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, finish, say, textReply, think } from "../support/chat-frames.ts";
import { typesOf } from "../support/items.ts";
import { attemptMessage, createMessage, text, WEATHER_TOOL } from "../support/messages.ts";
import { CLIENTS } from "../support/responses-upstream.ts";
import { analysis, final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const THINKING = { type: "adaptive" };

describe.each(Object.entries(HARNESSES))("stop sequences on %s", (_, harness) => {
  describe.each(CLIENTS)("for a $client client", ({ stream }) => {
    async function ask(reply, body) {
      const { callsign } = await harness({ reply, isHealthy: true, settings: {} });
      return createMessage(callsign, { model: MODEL, stream, ...body });
    }

    // The Responses mock splits this text in the middle, and the token mocks after each byte.
    it("end the reply at the one that comes first, and name it", async () => {
      const stop_sequences = ["two", "HALT"];
      expect(await ask({ text: "One HALT two" }, { stop_sequences })).toMatchObject({
        content: [text("One ")],
        stop_reason: "stop_sequence",
        stop_sequence: "HALT",
      });
    });

    it("do not act inside reasoning or a call", async () => {
      const reply = { reasoning: "Oslo, I think.", text: "Looking.", cities: ["Oslo"] };
      const body = { stop_sequences: ["Oslo"], tools: [WEATHER_TOOL], thinking: THINKING };
      expect(await ask(reply, body)).toMatchObject({
        content: [{ thinking: "Oslo, I think." }, text("Looking."), { input: { city: "Oslo" } }],
        stop_reason: "tool_use",
        stop_sequence: null,
      });
    });

    it("drop a call that comes after them", async () => {
      const body = { stop_sequences: ["HALT"], tools: [WEATHER_TOOL] };
      expect(await ask({ text: "One HALT", cities: ["Oslo"] }, body)).toMatchObject({
        content: [text("One ")],
        stop_reason: "stop_sequence",
      });
    });

    it.each([
      ["stop", "end_turn"],
      ["length", "max_tokens"],
    ])("release the start of one when the engine ends for %s", async (ending, stop_reason) => {
      expect(await ask({ text: "One HAL", ending }, { stop_sequences: ["HALT"] })).toMatchObject({
        content: [text("One HAL")],
        stop_reason,
        stop_sequence: null,
      });
    });

    it.each(["length", "broken"])("outrank the later ending %s", async (ending) => {
      const reply = { text: "One HALT two", ending };
      expect(await ask(reply, { stop_sequences: ["HALT"] })).toMatchObject({
        content: [text("One ")],
        stop_reason: "stop_sequence",
      });
    });
  });

  it("leave the engine's own counts if it ends soon afterwards", async () => {
    const reply = { text: "One HALT two" };
    const { callsign, usage } = await harness({ reply, isHealthy: true, settings: {} });
    const message = await createMessage(callsign, { model: MODEL, stop_sequences: ["HALT"] });
    const { input_tokens, cache_read_input_tokens, output_tokens } = message.usage;

    expect({ input_tokens: input_tokens + cache_read_input_tokens, output_tokens }).toEqual(
      usage(),
    );
  });
});

describe("a stop sequence", () => {
  it("gives the same text however the reply is split into chunks", async () => {
    const { callsign, engine } = await startWithEngine();
    const piece = fc.string({
      unit: fc.constantFrom("a", "b", ".", "😀"),
      minLength: 1,
      maxLength: 4,
    });
    const pieces = fc.array(piece, { minLength: 1, maxLength: 4 });

    const property = fc.asyncProperty(pieces, pieces, async (chunks, stop_sequences) => {
      engine.answer([...chunks.map(say), ...finish()]);
      const message = await createMessage(callsign, { stream: true, stop_sequences });
      const seen = message.content.map((block) => block.text).join("");

      const whole = chunks.join("");
      const ends = stop_sequences
        .filter((each) => whole.includes(each))
        .map((each) => whole.indexOf(each) + each.length);
      expect(message.stop_reason).toBe(ends.length > 0 ? "stop_sequence" : "end_turn");
      expect([null, ...stop_sequences]).toContain(message.stop_sequence);
      expect(seen + (message.stop_sequence ?? "")).toBe(whole.slice(0, Math.min(...ends)));
    });
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });

  it("is not sent to the engine", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    await createMessage(callsign, { stop_sequences: ["HALT"] });
    expect(JSON.stringify(engine.lastBody)).not.toContain("HALT");
  });

  it("at the very start gives an empty reply, and the model is not asked again", async () => {
    const { callsign } = await startWithEngine([textReply("HALT two")]);
    const message = await createMessage(callsign, { stop_sequences: ["HALT"] });

    expect(message).toMatchObject({ content: [], stop_sequence: "HALT" });
    expect(await callsign.repairs()).toEqual({});
  });

  it("does not match the blank lines between the reasoning and the answer", async () => {
    const frames = [think("Hm."), say("\n\n"), say("One\n\nTwo"), ...finish()];
    const { callsign } = await startWithEngine([frames]);
    const message = await createMessage(callsign, { stop_sequences: ["\n\n"] });

    expect(message.content.map((block) => block.text.trim())).toEqual(["One"]);
    expect(message.stop_sequence).toBe("\n\n");
  });

  it("does not act inside a call that came as text", async () => {
    const leaked = '<tool_call>{"name":"get_weather","arguments":{"city":"Oslo"}}</tool_call>';
    const { callsign } = await startWithEngine([textReply(leaked)]);
    const body = { stop_sequences: ["Oslo"], tools: [WEATHER_TOOL] };

    expect((await createMessage(callsign, body)).content).toMatchObject([
      { type: "tool_use", input: { city: "Oslo" } },
    ]);
  });

  it.each([
    ["tool_calls", ["text", "tool_use"], "tool_use"],
    ["length", ["text"], "max_tokens"],
  ])("after a call leaves that call to the engine's ending %s", async (reason, types, stop) => {
    const call = callReply("Oslo").slice(0, 2);
    const { callsign } = await startWithEngine([[...call, say("One HALT"), ...finish(reason)]]);
    const body = { stop_sequences: ["HALT"], tools: [WEATHER_TOOL] };
    const { content, stop_reason } = await createMessage(callsign, body);

    expect([typesOf(content), content[0].text, stop_reason]).toEqual([types, "One ", stop]);
  });

  it("that never comes does not hide an engine's failure", async () => {
    const { callsign } = await startWithEngine([[say("One HAL")]]);
    const { error } = await attemptMessage(callsign, { stop_sequences: ["HALT"] });
    expect(error.type).toBe("api_error");
  });

  it("aborts an engine that writes on, and the prompt is still counted exactly", async () => {
    const reply = { text: `One HALT${" two".repeat(20)}`, ending: "never" };
    const harness = HARNESSES["vllm-completions"];
    const { callsign, isAborted, usage } = await harness({ reply, isHealthy: true, settings: {} });
    const message = await createMessage(callsign, { model: MODEL, stop_sequences: ["HALT"] });

    expect(message).toMatchObject({ content: [text("One ")], stop_sequence: "HALT" });
    expect(message.usage.input_tokens).toBe(usage().input_tokens);
    expect(message.usage.output_tokens).toBeGreaterThan(0);
    await vi.waitFor(() => expect(isAborted()).toBe(true));
  });

  it("acts in gpt-oss's final answer, and not in its analysis", async () => {
    const { callsign } = await startWithTokens([analysis("I may HALT.") + final("One HALT two")]);
    const body = { model: "gpt-oss-20b", stop_sequences: ["HALT"], thinking: THINKING };

    expect(await createMessage(callsign, body)).toMatchObject({
      content: [{ thinking: "I may HALT." }, text("One ")],
      stop_sequence: "HALT",
    });
  });
});
