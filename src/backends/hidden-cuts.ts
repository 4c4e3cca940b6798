import type { Usage } from "../protocol/response.ts";
import type { ModelCall, ReplyEnd, ReplyWriter } from "../turn/backend.ts";
import type { ModelList } from "./http/model-list.ts";
import type { Profile } from "./profile.ts";

// Engines report some truncated replies as finished. This file detects those from the token counts.

/** The request fields in which an engine may be sent its limit on output tokens. */
export const LIMIT_FIELDS = ["max_completion_tokens", "max_tokens", "max_output_tokens"];

/**
 * No context window is smaller than this, so a shorter exchange needs no check against the window.
 */
const SMALLEST_WINDOW = 32;

/** Returns `LIMIT_FIELDS`, and the names to which the profile renames those fields. */
export function limitFieldsOf({ fields }: Profile): string[] {
  return LIMIT_FIELDS.concat(LIMIT_FIELDS.map((field) => fields[field] ?? field));
}

/**
 * Returns every output limit that may have ended a reply: the client's first, then those in the
 * body.
 */
export function limitsOf(
  { request }: ModelCall,
  body: Record<string, unknown>,
  profile: Profile,
): number[] {
  const limits = [request.max_output_tokens, ...limitFieldsOf(profile).map((field) => body[field])];
  return limits.filter((limit) => typeof limit === "number");
}

/**
 * Whether a reply has exactly as many tokens as a limit allowed. A longer reply proves nothing,
 * because its upstream may ignore the limit, or not count reasoning against it.
 */
export function endsAtLimit(limits: number[], usage: Usage | undefined): boolean {
  return usage !== undefined && limits.includes(usage.output_tokens);
}

/** Marks a reply as cut if it was reported as finished, but filled the context window exactly. */
export async function checkWindow(
  ending: ReplyEnd,
  { model, headers }: ModelCall,
  { models, reply }: { models: ModelList; reply: ReplyWriter },
): Promise<ReplyEnd> {
  const total = ending.usage?.total_tokens ?? 0;
  if (ending.reason !== "stop" || total < SMALLEST_WINDOW) return ending;
  if (total !== (await models.windowAfterReply(model, headers))) return ending;

  reply.repaired("cut_unreported");
  return { ...ending, reason: "max_output_tokens" };
}
