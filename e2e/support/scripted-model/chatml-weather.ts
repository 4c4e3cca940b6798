/**
 * A ChatML model that knows one conversation, about the weather. Its script:
 *
 * | The prompt has                    | The model writes                                       |
 * |-----------------------------------|--------------------------------------------------------|
 * | no tools                          | the reasoning, then the answer                         |
 * | tools                             | the reasoning, then `get_weather({"city": "Paris"})`   |
 * | tools, and `&` anywhere           | the reasoning, then two calls: Paris and Tokyo         |
 * | a tool result anywhere            | the answer in place of a call                          |
 * | a `</think>` anywhere             | no reasoning                                           |
 * | a grammar that forbids all this   | something short that the grammar allows                |
 *
 * The template puts a `</think>` in the prompt when `enable_thinking` is false, and when the
 * reasoning of the tool loop in progress is sent back. A prompt takes about one token per byte.
 */
import { readFileSync } from "node:fs";
import type { ScriptedModel } from "./model-file.ts";
import { chain, type Script } from "./script.ts";
import { ByteVocabulary } from "./vocabulary.ts";

export const REASONING = "Let me think.\n";
export const ANSWER = "It is sunny 🌞!!";

const vocabulary = new ByteVocabulary();

const endOfText = vocabulary.addControl("<|endoftext|>");
vocabulary.addControl("<|im_start|>");
const endOfTurn = vocabulary.addControl("<|im_end|>");

const openCall = vocabulary.addTag("<tool_call>");
const closeCall = vocabulary.addTag("</tool_call>");
const openResult = vocabulary.addTag("<tool_response>");
vocabulary.addTag("</tool_response>");
const openThought = vocabulary.addTag("<think>");
const closeThought = vocabulary.addTag("</think>");

const newline = vocabulary.character("\n");
const blankLine = vocabulary.addWord("\n\n");
const answerStart = vocabulary.addWord("It");
const answerEnd = vocabulary.addWord("!!");
const argumentsStart = vocabulary.addWord('{"city": "');
const argumentsEnd = vocabulary.addWord('"}');
const paris = vocabulary.addWord("Paris");
const tokyo = vocabulary.addWord("Tokyo");

// One character is split over two tokens, as it often is in real vocabularies.
const sun = Buffer.from(" 🌞");
const sunHalves = [sun.subarray(0, 3), sun.subarray(3)];

const flags = {
  hasReasoning: closeThought,
  // The template shows how to write a call whenever it lists tools.
  hasTools: openCall,
  hasResult: openResult,
  wantsTwoCalls: vocabulary.character("&"),
  calledParis: paris,
  calledTokyo: tokyo,
};

const script: Script<keyof typeof flags> = {
  flags,

  edges: [
    // A prompt ends with a newline, and reasoning with a blank line. Leanings decide what follows.
    { from: newline, to: openThought, score: 0.5 },
    { from: newline, to: answerStart },
    { from: newline, to: openCall, score: -1.1 },
    { from: blankLine, to: answerStart },
    { from: blankLine, to: openCall, score: -1.1 },

    // The reasoning.
    ...chain(openThought, ...vocabulary.addWords("\nLet", " me", " think", ".\n"), closeThought),
    { from: closeThought, to: blankLine },

    // A call, then either the end or a newline, which leads to the second call.
    ...chain(
      openCall,
      ...vocabulary.addWords('\n{"name": "', "get_weather", '", "arguments": '),
      argumentsStart,
    ),
    { from: argumentsStart, to: paris, score: 0.5 },
    { from: argumentsStart, to: tokyo },
    { from: paris, to: argumentsEnd },
    { from: tokyo, to: argumentsEnd },
    ...chain(argumentsEnd, vocabulary.addWord("}\n"), closeCall),
    { from: closeCall, to: endOfTurn, score: 0.5 },
    { from: closeCall, to: newline },

    // The answer. A call follows only when a grammar forbids ending without one.
    ...chain(answerStart, ...vocabulary.addWords(" is", " sunny", ...sunHalves), answerEnd),
    { from: answerEnd, to: endOfTurn, score: 2 },
    { from: answerEnd, to: openCall, score: -1 },
  ],

  leanings: new Map([
    [openThought, { hasReasoning: -3 }],
    [answerStart, { hasReasoning: 1 }],
    [openCall, { hasReasoning: 1.2, hasTools: 1.2, hasResult: -3 }],
    [tokyo, { calledParis: 1 }],
    [newline, { wantsTwoCalls: 1, calledTokyo: -2 }],
  ]),

  // Close whatever is open as soon as the grammar allows, and avoid blanks, which it never limits.
  fallbacks: new Map([
    [endOfTurn, 4.6],
    [vocabulary.character('"'), 4.4],
    [closeCall, 4.3],
    [vocabulary.character("}"), 4.2],
    [vocabulary.character("]"), 4.1],
    [vocabulary.character(","), 4],
    [vocabulary.character(" "), -1],
    [vocabulary.character("\t"), -2],
    [vocabulary.character("\r"), -2],
    [newline, -2],
    [blankLine, -2],
  ]),
};

export const chatmlWeatherModel: ScriptedModel = {
  name: "tiny-chatml",
  vocabulary,
  beginToken: endOfText,
  endToken: endOfTurn,
  chatTemplate: readFileSync(new URL("chatml.jinja", import.meta.url), "utf8"),
  script,
  width: 128,
};
