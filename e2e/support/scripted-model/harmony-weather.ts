/**
 * A stand-in for gpt-oss that knows one conversation, about the weather. It takes token ids in the
 * Harmony format, ending in `<|start|>assistant`. Its script:
 *
 * | The prompt has                    | The model writes                                       |
 * |-----------------------------------|--------------------------------------------------------|
 * | no tools                          | the reasoning, then the answer                         |
 * | function tools                    | the reasoning, then `get_weather({"city":"Paris"})`    |
 * | tools, and the token ` &`         | the reasoning, then two calls: Paris and Tokyo         |
 * | a `<|call|>` anywhere             | the answer alone                                       |
 * | the token ` ponder` anywhere      | no reasoning                                           |
 * | a grammar that forbids all this   | something short that the grammar allows                |
 *
 * The first of two calls ends in `<|end|>`, because `<|call|>` would stop the engine.
 */
import { HARMONY, HarmonyVocabulary } from "./harmony-vocabulary.ts";
import type { ScriptedModel } from "./model-file.ts";
import { chain, type Script } from "./script.ts";

export const REASONING = "Let me ponder.";
export const ANSWER = "It is sunny 🌞!";

/** Builds the model when asked, because its vocabulary is large. */
export function harmonyWeatherModel(): ScriptedModel {
  const vocabulary = new HarmonyVocabulary();

  return {
    name: "tiny-gpt-oss",
    vocabulary,
    beginToken: HARMONY.startoftext,
    endToken: HARMONY.return,
    script: writeScript(vocabulary),
    // 48 would hold the script, but llama.cpp reads long prompts three times slower with it.
    width: 64,
  };
}

function writeScript(vocabulary: HarmonyVocabulary): Script {
  const { start, channel, constrain, message, end, call } = HARMONY;

  const analysis = vocabulary.word("analysis");
  const final = vocabulary.word("final");
  const reasoningStart = vocabulary.word("Let");
  const ponder = vocabulary.word(" ponder");
  const answerStart = vocabulary.word("It");
  const argumentsStart = vocabulary.word('{"');
  const cityStart = vocabulary.word('":"');
  const argumentsEnd = vocabulary.word('"}');

  // These words are split as no tokenizer splits them, so that the same word in a prompt does not
  // raise the flag that tells the model what it has just written.
  const commentary = { head: vocabulary.word("com"), middle: vocabulary.word("mentar") };
  const paris = { head: vocabulary.word("P"), tail: vocabulary.word("aris") };
  const tokyo = { head: vocabulary.word("Tok"), tail: vocabulary.word("yo") };

  // The real vocabulary has no token for the whole character.
  const sun = Buffer.from(" 🌞");
  const sunHalves = [sun.subarray(0, 4), sun.subarray(4)];

  const flags = {
    hasReasoning: ponder,
    // Tools are declared in `namespace functions`, at the start of a line.
    hasTools: vocabulary.word("namespace"),
    hasResult: call,
    wantsTwoCalls: vocabulary.word(" &"),
    isCalling: commentary.middle,
    calledParis: paris.tail,
    calledTokyo: tokyo.head,
  };

  const script: Script<keyof typeof flags> = {
    flags,

    edges: [
      // Leanings choose a message's channel, and then the text that belongs on it.
      ...chain(end, start, vocabulary.word("assistant"), channel),
      { from: channel, to: analysis, score: 1 },
      { from: channel, to: final },
      { from: channel, to: commentary.head, score: -0.5 },
      { from: message, to: reasoningStart, score: 1 },
      { from: message, to: answerStart },
      { from: message, to: argumentsStart, score: -0.5 },

      // The reasoning.
      { from: analysis, to: message },
      ...chain(reasoningStart, vocabulary.word(" me"), ponder, vocabulary.word("."), end),

      // A call. JSON that a grammar asks for on the final channel can take the same path.
      ...chain(
        commentary.head,
        commentary.middle,
        ...vocabulary.words("y", " to", "=", "functions", ".get", "_weather", " "),
        constrain,
        vocabulary.word("json"),
        message,
      ),
      ...chain(argumentsStart, vocabulary.word("city"), cityStart),
      { from: cityStart, to: paris.head, score: 0.5 },
      { from: cityStart, to: tokyo.head },
      ...chain(paris.head, paris.tail, argumentsEnd),
      ...chain(tokyo.head, tokyo.tail, argumentsEnd),
      { from: argumentsEnd, to: HARMONY.return, score: 0.2 },
      { from: argumentsEnd, to: call },
      { from: argumentsEnd, to: end },

      // The answer.
      { from: final, to: message },
      ...chain(
        answerStart,
        ...vocabulary.words(" is", " sunny", ...sunHalves, "!"),
        HARMONY.return,
      ),
    ],

    leanings: new Map([
      [analysis, { hasReasoning: -3, hasResult: -3 }],
      [reasoningStart, { hasReasoning: -3, hasResult: -3 }],
      [commentary.head, { hasTools: 0.8, hasResult: -1.2 }],
      [argumentsStart, { isCalling: 2 }],
      [tokyo.head, { calledParis: 1 }],
      [call, { isCalling: 0.4 }],
      [end, { wantsTwoCalls: 1, calledTokyo: -2 }],
    ]),

    // Stop or close whatever is open as soon as the grammar allows, or else write the least value.
    fallbacks: new Map([
      [HARMONY.return, 4.6],
      [call, 4.4],
      ...vocabulary
        .words('"', "}", "]", ",", ":", "null", "0", "false", "[", "{")
        .map((token, rank) => [token, 4.2 - rank / 10] as const),
    ]),
  };
  return script;
}
