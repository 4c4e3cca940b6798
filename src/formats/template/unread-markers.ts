import { ApiError, quote } from "../../protocol/errors.ts";
import type { ReasoningTags } from "../families/family.ts";
import type { Tags } from "./tags.ts";

/** Control tokens are spelt with a bar, as `<|start|>`, `<tool_call|>` and `<｜User｜>` are. */
const CONTROL_TOKEN = /[|｜]/;
const NAMES_REASONING = /think|thought|reasoning/i;

interface UnreadMarkerOptions {
  tags: Tags;
  /** Undefined under `think_tags: off`, which asks for the reply as the model wrote it. */
  think: ReasoningTags | undefined;
  callTags: string[];
  upstream: string;
}

/**
 * Makes the check of a marker that the parser has no use for, and that is about to become part of
 * an answer. It throws if the marker gives the reply a structure, such as reasoning, a call or
 * another speaker's turn, because the text around it is then not an answer.
 */
export function unreadMarkerCheck({ tags, think, callTags, upstream }: UnreadMarkerOptions) {
  if (!think) return () => {};

  // Models write about the tags that the parser knows, as in "Put it in <think> tags".
  const thinkTags = [think.opener, think.closer].filter((tag) => !CONTROL_TOKEN.test(tag));
  const harmless = new Set([...thinkTags, ...callTags]);

  return (marker: string): void => {
    const isStructure =
      NAMES_REASONING.test(marker) || (CONTROL_TOKEN.test(marker) && tags.isInTemplate(marker));
    if (!isStructure || harmless.has(marker)) return;

    throw new ApiError(
      "upstreamFailed",
      `The model wrote the marker ${quote(marker)} in its answer, and Callsign cannot read it. ` +
        `If this recurs, set 'protocol' on upstream '${upstream}' to chat, so that the engine ` +
        "parses the replies.",
    );
  };
}
