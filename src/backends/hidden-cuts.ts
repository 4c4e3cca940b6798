import type { Usage } from "../protocol/response.ts";
import type { ModelCall, ReplyEnd, ReplyWriter } from "../turn/backend.ts";
import type { ModelList } from "./http/model-list.ts";
import type { Profile } from "./profile.ts";

// Engines report some cut replies as finished. Only the token counts then give the cut away.

/** The names under which a request to an engine holds its limit on output tokens. */
export const LIMIT_FIELDS = ["max_completion_tokens", "max_tokens", "max_output_tokens"];

/** No window is this small, so the engine is not asked for its window after a shorter exchange. */
const SMALLEST_WINDOW = 32;

/** Those names, and the ones that the profile gives these fields. */
export function limitFieldsOf({ fields }: Profile): string[] {
  return [...LIMIT_FIELDS, ...LIMIT_FIELDS.flatMap((field) => fields[field] ?? [])];
}

/** Every limit that may have ended a reply: the request's, then those in the body. */
export function limitsOf(
  { request }: ModelCall,
  body: Record<string, unknown>,
  profile: Profile,
): number[] {
  const limits = [request.max_output_tokens, ...limitFieldsOf(profile).map((field) => body[field])];
  return limits.filter((limit) => typeof limit === "number");
}

/**
 * Whether a reply is exactly as long as it was allowed to be. A longer one proves nothing: its
 * upstream may ignore the limit, or leave reasoning out of it.
 */
export function endsAtLimit(limits: number[], usage: Usage | undefined): boolean {
  return usage !== undefined && limits.includes(usage.output_tokens);
}

/** Corrects the ending of a reply that was reported as finished, but filled the window exactly. */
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
