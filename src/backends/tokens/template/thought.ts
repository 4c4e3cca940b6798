import { thinkTagsOf } from "../../chat/think-tags.ts";
import type { Profile } from "../../profile.ts";

type ThinkTags = [opener: string, closer: string];

/** How the reasoning at the start of a reply is set off. */
export interface Thought {
  opener: string;
  closer: string;
  /** The prompt has opened it already. */
  isOpen: boolean;
}

export function thinkTagsFor(profile: Profile, template: string): ThinkTags | undefined {
  if (profile.think_tags === "off") return undefined;
  if (template.includes("[THINK]")) return ["[THINK]", "[/THINK]"];
  const { opener, closer } = thinkTagsOf(profile);
  return [opener, closer];
}

/** Undefined when the prompt has closed the reasoning, which is how templates turn it off. */
export function thoughtAfter(
  prompt: string,
  [opener, closer]: ThinkTags,
  profile: Profile,
): Thought | undefined {
  const ending = prompt.trimEnd();
  if (ending.endsWith(closer)) return undefined;
  return { opener, closer, isOpen: ending.endsWith(opener) || profile.think_tags === "inside" };
}
