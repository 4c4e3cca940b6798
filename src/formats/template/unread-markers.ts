import { ApiError, quote } from "../../protocol/errors.ts";
import type { ReasoningTags } from "../families/family.ts";
import type { Tags } from "./tags.ts";

/** Control tokens contain a bar, as `<|start|>`, `<tool_call|>` and `<｜User｜>` do. */
const CONTROL_TOKEN = /[|｜]/;
const NAMES_REASONING = /think|thought|reasoning/i;

interface UnreadMarkerOptions {
  tags: Tags;
  /** Undefined under `think_tags: off`, which asks for the reply as the model wrote it. */
  reasoningTags: ReasoningTags | undefined;
  callTags: string[];
  upstream: string;
}

/**
 * Returns a check for a marker that the parser does not handle and that is about to become part of
 * an answer. The check throws if the marker is structural, such as one for reasoning, a call or
 * another role's turn, because the text around it is then not an answer.
 */
export function unreadMarkerCheck({
  tags,
  reasoningTags,
  callTags,
  upstream,
}: UnreadMarkerOptions) {
  if (!reasoningTags) return () => {};

  // Models write about the tags that the parser knows, as in "Put it in <think> tags".
  const thinkTags = [reasoningTags.opener, reasoningTags.closer].filter(
    (tag) => !CONTROL_TOKEN.test(tag),
  );
  const harmless = [...thinkTags, ...callTags];

  return (marker: string): void => {
    const isStructure =
      NAMES_REASONING.test(marker) || (CONTROL_TOKEN.test(marker) && tags.isInTemplate(marker));
    if (!isStructure || harmless.some((tag) => tag.includes(marker))) return;

    throw new ApiError(
      "upstreamFailed",
      `The model wrote the marker ${quote(marker)} in its answer, and Callsign cannot read it. ` +
        `If this recurs, set 'protocol' on upstream '${upstream}' to chat, so that the engine ` +
        "parses the replies.",
    );
  };
}
