import { startAnthropic } from "./anthropic-engine.ts";
import * as anthropic from "./anthropic-frames.ts";
import { startWithEngine } from "./callsign.ts";
import { callsReply, textReply } from "./chat-frames.ts";
import * as gemini from "./gemini-engine.ts";
import { message, replyOf, weatherCall } from "./responses-frames.ts";
import { startResponses } from "./responses-upstream.ts";
import { callTo, final } from "./tokens/harmony.ts";
import { startSmallModel } from "./tokens/small-model.ts";
import { startWithTokens } from "./tokens/token-engine.ts";

function textOfItem({ content, output, name, arguments: given }) {
  const said = content ?? output ?? `${name}${given}`;
  return Array.isArray(said) ? said.map(({ text }) => text).join("\n") : said;
}

const textOfMessage = ({ content, tool_calls = [] }) =>
  [content, ...tool_calls.map(({ function: call }) => call.name + call.arguments)].join("\n");

function textsOfBlock({ content = [], text, name, input }) {
  if (name) return name + JSON.stringify(input);
  return text ?? (typeof content === "string" ? content : content.flatMap(textsOfBlock));
}

/**
 * One of each kind of backend, for `describe.each`. `says` and `calls` make an engine's answers,
 * and `promptOf` gives the whole history that the engine was last shown, as one text.
 */
export const BACKENDS = [
  {
    backend: "chat",
    start: startWithEngine,
    says: textReply,
    calls: (name, given = {}) => callsReply([name, given]),
    promptOf: ({ lastBody }) => lastBody.messages.map(textOfMessage).join("\n"),
  },
  {
    backend: "responses",
    start: startResponses,
    says: (text) => replyOf(message(text)),
    calls: (name, given = {}) =>
      replyOf(weatherCall("a", { name, arguments: JSON.stringify(given) })),
    promptOf: ({ lastBody }) => lastBody.input.map(textOfItem).join("\n"),
  },
  {
    backend: "anthropic",
    start: startAnthropic,
    says: anthropic.says,
    calls: anthropic.calls,
    promptOf: ({ lastBody }) => lastBody.messages.flatMap(textsOfBlock).join("\n"),
  },
  {
    backend: "gemini",
    start: gemini.startGemini,
    says: gemini.says,
    calls: gemini.calls,
    promptOf: ({ lastBody }) => gemini.geminiPromptOf(lastBody),
  },
  {
    backend: "Harmony",
    start: startWithTokens,
    says: (text = "Sunny.") => final(text),
    calls: (name, given = {}) => callTo(name, JSON.stringify(given)),
    promptOf: (engine) => engine.promptText,
  },
  {
    backend: "a chat template",
    start: startSmallModel,
    says: (text = "Sunny.") => text,
    calls: (name, given = {}) =>
      `<tool_call>${JSON.stringify({ name, arguments: given })}</tool_call>`,
    promptOf: (engine) => engine.promptText,
  },
];

/** Matches a text that holds each of these pieces, in this order. */
export function inOrder(...pieces) {
  return new RegExp(pieces.map((piece) => piece.replace(/[^\w ]/g, "\\$&")).join(".*"), "s");
}
