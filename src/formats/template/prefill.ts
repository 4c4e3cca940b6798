import type { ReasoningTags } from "../families/family.ts";
import type { FormatQuirks } from "../quirks.ts";
import { PROBE_QUESTION, type TemplateProbe } from "./probe.ts";
import { reasoningAfter } from "./reasoning-tags.ts";

const ANSWER = "ProbeAnswer";

/** The start of an answer that the model is to continue, with what is needed to render it. */
export interface Prefill {
  text: string;
  answerOpening: string;
  reasoningTags: ReasoningTags | undefined;
  profile: Pick<FormatQuirks, "think_tags">;
}

/**
 * Returns what a template puts between its generation prompt and an answer without reasoning, such
 * as Qwen3's empty think block.
 */
export function findAnswerOpening(probe: TemplateProbe): string {
  const asked = probe({ messages: [PROBE_QUESTION], add_generation_prompt: true });
  const answered = probe({ messages: [PROBE_QUESTION, { role: "assistant", content: ANSWER }] });
  if (!asked || !answered?.startsWith(asked) || !answered.includes(ANSWER)) return "";
  return answered.slice(asked.length, answered.indexOf(ANSWER));
}

/** Returns the markup that must follow a prompt so that what comes next is the answer's text. */
export function openAnswer(prompt: string, { answerOpening, reasoningTags, profile }: Prefill) {
  if (!reasoningTags) return answerOpening;
  const reasoning = reasoningAfter(prompt, reasoningTags, profile);
  if (!reasoning) return "";
  if (!reasoning.isOpen) return answerOpening;

  const { closer } = reasoning;
  return prompt.endsWith("\n") && closer.startsWith("</") ? `\n${closer}\n\n` : closer;
}
