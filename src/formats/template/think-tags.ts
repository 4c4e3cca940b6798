import { quote } from "../../protocol/errors.ts";
import { thinkTagsOf } from "../messages/think-tags.ts";
import type { FormatQuirks } from "../quirks.ts";
import { PROBE_QUESTION, type Probe } from "./probe.ts";

/** How a model marks the reasoning at the start of its reply. */
export interface ThinkTags {
  opener: string;
  closer: string;
  /** A word between the opener and the reasoning, as in Gemma 4's `<|channel>thought`. */
  label?: string;
}

export const MISTRAL_TAGS: ThinkTags = { opener: "[THINK]", closer: "[/THINK]" };

/** Such as `</thought>` and `</seed:think>`. The group is the name. */
const NAMED_CLOSER = /<\/((?:\w+:)?(?:think|thinking|thought))>/;

const TAG = String.raw`<[^<>\s]+>|\[[^[\]\s]+\]`;
const OPENING = new RegExp(String.raw`(${TAG})(?:(\w+)\n)?\s*$`);
const CLOSING = new RegExp(String.raw`^\s*(${TAG})\s*$`);

const REASONING = "ProbeReasoning";
const ANSWER = "ProbeAnswer";

/** The fields in which templates look for the reasoning of an assistant message. */
const REASONING_FIELDS = ["reasoning_content", "reasoning", "thinking"];

/**
 * Finds the tags of a template's model. Throws if the template shows reasoning in a form that the
 * parser cannot read, because that reasoning would reach the client as the answer.
 */
export function findThinkTags(
  profile: FormatQuirks,
  template: string,
  probe: Probe,
): ThinkTags | undefined {
  if (profile.think_tags === "off") return undefined;
  if (template.includes(MISTRAL_TAGS.opener)) return MISTRAL_TAGS;

  const configured = thinkTagsOf(profile);
  const isRenamed = profile.think_tag_name !== "think";
  if (isRenamed || Object.values(configured).some((tag) => template.includes(tag))) {
    return configured;
  }

  const name = NAMED_CLOSER.exec(template)?.[1];
  if (name) return { opener: `<${name}>`, closer: `</${name}>` };
  return tagsAroundReasoning(probe) ?? configured;
}

/** Renders a past reply, and reads the tags off it. Undefined if its reasoning is not shown. */
function tagsAroundReasoning(probe: Probe): ThinkTags | undefined {
  const prompts = REASONING_FIELDS.map((field) =>
    probe({
      messages: [PROBE_QUESTION, { role: "assistant", content: ANSWER, [field]: REASONING }],
      enable_thinking: true,
    }),
  );
  const prompt = prompts.find((each) => each?.includes(REASONING));
  if (prompt === undefined) return undefined;

  const [before = "", between = ""] = prompt.split(new RegExp(`${REASONING}|${ANSWER}`));
  const [, opener, label] = OPENING.exec(before) ?? [];
  const closer = CLOSING.exec(between)?.[1];
  if (opener && closer) return { opener, closer, label };

  throw new Error(
    `the chat template ends reasoning with ${quote(between, 100)}, and Callsign reads only ` +
      "reasoning that stands between two tags. Set 'protocol' to chat, so that the engine " +
      "parses the replies, or 'format' to harmony if the model is gpt-oss.",
  );
}
