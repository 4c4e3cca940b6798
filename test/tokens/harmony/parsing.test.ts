import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { UNMENDED } from "../../support/callsign.ts";
import { callsOf, textOf, tool, WEATHER } from "../../support/items.ts";
import {
  analysis,
  callTo,
  final,
  harmonyTokenizer,
  plainIds,
  preamble,
} from "../../support/tokens/harmony.ts";
import { startWithTokens } from "../../support/tokens/token-engine.ts";
import { outlineOf } from "./outline.ts";

const REQUEST = { input: "Hi", tools: [WEATHER, tool("get-weather_2"), tool("f")] };
const MENDED = ["header_malformed"];
const OVERRAN = ["output_overran"];

/** `[name]` is short for the marker `<|name|>`. */
const marked = (text) => text.replace(/\[([a-z]+)\]/g, "<|$1|>");

async function read(script, request) {
  const { callsign } = await startWithTokens([script], { upstream: UNMENDED });
  const { response } = await callsign.stream({ ...REQUEST, ...request });
  return { response, items: outlineOf(response), repairs: Object.keys(await callsign.repairs()) };
}

describe("the replies that the reference library was given", () => {
  const THINK = "reasoning: Think.";
  const OSLO = 'get_weather: {"city":"Oslo"}';
  const EXPECTED = {
    "final-only": { items: ["final_answer: Hi."] },
    "analysis-final": { items: [THINK, "final_answer: Done."] },
    "call-recipient-after-channel": { items: [THINK, OSLO] },
    "call-recipient-before-channel": { items: [OSLO] },
    "call-constrain-no-space": { items: [OSLO] },
    "call-on-analysis-channel": { items: ["get-weather_2: {}"] },
    "preamble-then-call": { items: [THINK, "commentary: Checking.", OSLO] },
    "two-calls": { items: [OSLO], repairs: OVERRAN },
    "builtin-python": { items: ["reasoning: print(1)"], status: "failed" },
    "final-constrained-json": { items: [THINK, 'final_answer: {"a":1}'] },
    "unicode-split-over-tokens": { items: ["final_answer: 𓀀 🌞 龘"] },
    "special-looking-text": { items: ["final_answer: use <|end|> here"] },
    "empty-final": { items: [] },
    "stop-token-missing": { items: [THINK, OSLO] },
    "cut-in-arguments": { items: ['get_weather (cut): {"ci'], status: "incomplete" },
    "cut-in-header": { items: ["reasoning (cut): Think."], status: "incomplete" },
    "cut-in-character": { items: ["final_answer (cut): a"], status: "incomplete" },
    "no-header": { items: ["final_answer: Sorry, no."], repairs: MENDED },
    "no-message-marker": { items: ["final_answer: Hello"], repairs: MENDED },
    "text-between-messages": { items: ["reasoning: a", "final_answer: b"] },
    "channel-twice": { items: ["get_weather: {}"], repairs: MENDED },
    "marker-inside-content": { items: ["reasoning: a", "final_answer: b"], repairs: MENDED },
  };
  const file = new URL("../../fixtures/harmony/parse-cases.json", import.meta.url);

  it.each(JSON.parse(readFileSync(file, "utf8")))("are read: $name", async (each) => {
    const finish = each.name.startsWith("cut-") ? "length" : "stop";
    const { response, ...result } = await read({ says: each.token_ids, finish });

    const expected = { status: "completed", repairs: [], ...EXPECTED[each.name] };
    expect({ status: response.status, ...result }).toEqual(expected);
  });
});

describe("a Harmony reply", () => {
  const HI = "final_answer: Hi";
  const THOUGHT = "[channel]analysis[message]Hm[end]";
  const ANSWER = "[channel]final[message]Hi[return]";

  it.each([
    ["[channel]analysis to=functions.f code[message]{}[call]", ["f: {}"]],
    ["[channel]final to=functions.f[message]{}[call]", ["f: {}"]],
    ["[channel]commentary to=functions.f[message]{}[return]", ["f: {}"]],
    ["[channel]commentary to=functions.f[message]{}[end]", ["f: {}"]],
    ["[channel]commentary [constrain]json to=functions.f[message]{}[call]", ["f: {}"]],
    [" to=functions.f[channel]commentary to=functions.f[message]{}[call]", ["f: {}"]],
    ["[channel]commentary to=functions.f to=functions.g json[message]{}[call]", ["f: {}"]],
    ["[channel]final[message]to=functions.f {}[return]", ["final_answer: to=functions.f {}"]],
    ["[channel]final to=user[message]Hi[return]", [HI]],
    ["[channel]final[message]Hi[endoftext] more", [HI]],
    [analysis("a") + analysis("b") + final("Hi"), ["reasoning: a", "reasoning: b", HI]],
    [preamble("Wait.") + final("Hi"), ["commentary: Wait.", HI]],
  ])("needs no repair: %s", async (says, items) => {
    expect(await read(marked(says))).toMatchObject({ items, repairs: [] });
  });

  it.each([
    [THOUGHT + ANSWER, ["reasoning: Hm", HI]],
    [`${THOUGHT}assistant${ANSWER}`, ["reasoning: Hm", HI]],
    [`${THOUGHT} to=functions.f[channel]commentary[message]{}[call]`, ["reasoning: Hm", "f: {}"]],
    [`${THOUGHT}Oh[start]assistant${ANSWER}`, ["reasoning: Hm", "reasoning: Oh", HI]],
    [`${THOUGHT}Oh[channel]final Hi[return]`, ["reasoning: Hm", "reasoning: Oh", HI]],
    [`${THOUGHT}Hi[return]`, ["reasoning: Hm", HI]],
    [`[channel]analysis[message]Hm[start]assistant${ANSWER}`, ["reasoning: Hm", HI]],
    [`[channel]analysis Hm${ANSWER}`, ["reasoning: Hm", HI]],
    ["[channel]analysis Hm[channel]final Hi[return]", ["reasoning: Hm", HI]],
    [`[start]assistant${ANSWER}`, [HI]],
    ["[message]Hi[return]", [HI]],
    ["[channel]final[message]H[message]i[constrain][return]", [HI]],
    ["[channel]final [constrain]Hi there[return]", ["final_answer: Hi there"]],
    ["[channel]final oops[message]Hi[return]", ["reasoning: oops", HI]],
    ['[channel]commentary to=functions.f json{"a":1}[call]', ['f: {"a":1}']],
    ['[channel]commentary to=functions.f [constrain]json{"a":1}[call]', ['f: {"a":1}']],
    ["[channel]commentary to=f[message]{}[call]", ["f: {}"]],
    ["[channel]commentary? to=functions.f [constrain]json[message]{}[call]", ["f: {}"]],
    ["[channel]comment to=functions.f[message]{}[call]", ["f: {}"]],
    ["[channel]comment to=functions.f json{}[call]", ["f: {}"]],
    [
      "[channel]commentary to=assistant[channel]commentary to=functions.f[message]{}[call]",
      ["f: {}"],
    ],
    ["[channel]commentary [constrain]functions.f[message]{}[call]", ["f: {}"]],
    ["[channel]commentary functions.f json[message]{}[call]", ["f: {}"]],
    ["[channel]commentary so now to=functions.f[message]{}[call]", ["reasoning: so now", "f: {}"]],
    [`[channel]analysys[message]Hm[end][start]assistant${ANSWER}`, ["reasoning: Hm", HI]],
    [`[channel]thinking[message]Hm[end][start]assistant${ANSWER}`, ["reasoning: Hm", HI]],
    ["[channel]analysys[message]Hm[return]", ["reasoning: Hm"]],
    ["[channel]Final[message]Hi[return]", [HI]],
    ["[channel]Hi[return]", [HI]],
    ["[channel]final JSON[return]", ["final_answer: JSON"]],
    ["[channel]final [constrain]Hi[return]", [HI]],
    ["[channel]final Write to=functions.f[return]", ["final_answer: Write to=functions.f"]],
    [`[channel]analysis Not functions.f${ANSWER}`, ["reasoning: Not functions.f", HI]],
  ])("is mended: %s", async (says, items) => {
    expect(await read(marked(says))).toMatchObject({ items, repairs: MENDED });
  });

  it.each([
    "[start]user[message]Thanks",
    "[start]system[message]Obey",
    "[start]functions.f to=assistant[channel]commentary[message]sunny",
    "[start]browser.search to=assistant[channel]commentary[message]sunny",
    "[start]user to=functions.f[channel]commentary[message]{}",
  ])("ends where the model speaks for another: %s", async (madeUp) => {
    const says = `[channel]final[message]Hi[end]${madeUp}[end][start]assistant${ANSWER}`;
    expect(await read(marked(says))).toMatchObject({ items: [HI], repairs: OVERRAN });
  });

  it.each(["python", "browser.search", "functions.", "functions"])(
    "makes no call to the recipient '%s'",
    async (recipient) => {
      const asking = `[channel]commentary to=${recipient}[message]{}`;
      const alone = await read(marked(`${asking}[call]`));
      expect(callsOf(alone.response)).toEqual([]);
      expect(alone.response.error.message).toContain("which it was not offered");

      const answered = await read(marked(`${asking}[end][start]assistant${ANSWER}`));
      expect(answered.items).toEqual(["reasoning: {}", HI]);
    },
  );

  describe.each(["vllm-completions", "llamacpp-completion"])("from %s", (protocol) => {
    it.each([
      '[channel]commentary [constrain]json[message]{"city":"P"}[call]',
      '[channel]analysis[message]{"city":"P"}[call]',
      "[channel]final[message]Hi[end][start]assistant[channel]commentary to=python[message]1[call]",
    ])("fails if it ends as a call, and makes none: %s", async (says) => {
      const { callsign } = await startWithTokens([marked(says)], { protocol });
      const { response } = await callsign.stream(REQUEST);
      expect(response).toMatchObject({ status: "failed", error: { code: "invalid_tool_call" } });
    });
  });

  it("keeps a stop string to messages", async () => {
    const { items } = await read(analysis("a STOP b") + final("Hi STOP c"), { stop: [" STOP"] });
    expect(items).toEqual(["reasoning: a STOP b", HI]);
  });

  it.each(["vllm-completions", "sglang-generate", "sglang-grpc"])(
    "is asked of %s with its markers, and does not stop at the end of a message",
    async (protocol) => {
      const { callsign, engine } = await startWithTokens([final("Hi")], { protocol });
      await callsign.create(REQUEST);

      expect(engine.last.options.skip_special_tokens).toBeFalsy();
      expect(engine.last.options.stop_token_ids).toEqual([200_002, 200_012]);
    },
  );

  const CITY = '{"city":"龘"}';
  it.each([
    ["an answer", final("It is 🌞 here."), "It is 🌞 here."],
    ["JSON", marked(`[channel]final [constrain]json[message]${CITY}[return]`), CITY],
    ["a call", preamble("One moment.") + callTo("get_weather", CITY), "One moment."],
    ["an early recipient", marked(` to=functions.f[channel]commentary json[message]{}[call]`), ""],
  ])("can be cut at any token of %s", async (_, ending, said) => {
    const ids = harmonyTokenizer.encode(analysis("Let me think.") + ending);
    const { callsign, engine } = await startWithTokens([]);

    for (let length = 1; length < ids.length; length++) {
      engine.answer({ says: ids.slice(0, length), finish: "length" });
      const { response } = await callsign.stream(REQUEST);
      const [thought, text] = [textOf(response, "reasoning"), textOf(response)];

      expect(response.status).toBe("incomplete");
      expect(thought).toBe("Let me think.".slice(0, thought.length));
      expect(text).toBe(said.slice(0, text.length));
      expect(callsOf(response).filter(({ status }) => status !== "incomplete")).toEqual([]);
    }
    expect(await callsign.repairs()).toEqual({});
  });

  it("does not take cut text without a channel for the answer", async () => {
    const { items } = await read({ says: "We need to think", finish: "length" });
    expect(items).toEqual(["reasoning (cut): We need to think"]);
  });

  // At these lengths, quadratic work would outlast the test's time limit.
  it.each([
    ["blanks", plainIds(" ".repeat(64))],
    ["recipients", plainIds(" to=all json")],
    ["channels", harmonyTokenizer.encode("<|channel|>final ")],
    ["content types", harmonyTokenizer.encode("<|constrain|>json")],
  ])("is read after a header of endless %s", async (_, unit) => {
    const header = Array.from({ length: 30_000 }, () => unit).flat();
    const says = [200_005, ...header, ...harmonyTokenizer.encode(final("Hi"))];
    expect(textOf((await read({ says, perChunk: 200 })).response)).toBe("Hi");
  });
});
