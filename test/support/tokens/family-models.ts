import { familyNamed } from "../../../src/formats/families/registry.ts";
import { startSmallModel } from "./small-model.ts";
import { templateFor } from "./small-model-templates.ts";

const DSML = "｜DSML｜";

/** Matches the tags that are single tokens in the families' real tokenizers. */
const TOKEN = /^(<[|｜].*>|<\w+\|>|<\/?(\w+:)?(tool_call|think|eos|arg_\w+)>|\[\S+[[\]])$/;

/** The markers of a family's tokenizer. Of DSML's tags, only a part is one. */
export function markersOf(name) {
  const { calls, reasoning, answerTags = [], endOfTurn = [] } = familyNamed(name);
  const thinkTags = reasoning ? [reasoning.opener, reasoning.closer] : [];
  const tokens = [...calls.tags, ...thinkTags, ...answerTags, ...endOfTurn]
    .map((tag) => (tag.includes(DSML) ? DSML : tag))
    .filter((tag) => tag === DSML || TOKEN.test(tag));
  return [...new Set(tokens)];
}

/** The reasoning of a family's models, in their own tags. */
export function reasoningOf(name, text) {
  const { opener, closer, label } = familyNamed(name).reasoning ?? {};
  return opener
    ? `${opener}${label ? `${label}\n` : ""}${text}${closer}`
    : `<think>${text}</think>`;
}

/** The router in front of a small model with a family's markers, and a template that uses them. */
export function startFamilyModel(name, options = {}) {
  const template = templateFor(undefined)
    .replace(/<think>(.*)<\/think>/, (_, text) => reasoningOf(name, text))
    // Only the newer of Mistral's templates have `[ARGS]`.
    .replace("{{ message.content }}", name === "mistral" ? "{# [ARGS] #}$&" : "$&");
  const upstream = { tool_parser: name };
  return startSmallModel([], { template, markers: markersOf(name), upstream, ...options });
}
