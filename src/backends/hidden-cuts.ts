import type { Usage } from "../protocol/response.ts";
import type { Ending, ModelCall, Reply } from "../turn/backend.ts";
import type { ModelList } from "./http/model-list.ts";

// Engines report some cut replies as finished. Only the token counts then give the cut away.

/** The names under which a request to an engine holds its limit on output tokens. */
export const LIMIT_FIELDS = ["max_completion_tokens", "max_tokens", "max_output_tokens"];

/** No window is this small, so the engine is not asked for its window after a shorter exchange. */
const SMALLEST_WINDOW = 32;

/** The limit that an engine is sent, whether the client or the configuration set it. */
export function limitIn(body: Record<string, unknown>): number | undefined {
  return LIMIT_FIELDS.map((field) => body[field]).find((value) => typeof value === "number");
}

/**
 * Whether a reply is exactly as long as it was allowed to be. A longer one proves nothing: its
 * upstream may ignore the limit, or leave reasoning out of it.
 */
export function endsAtLimit(limit: number | undefined, usage: Usage | undefined): boolean {
  return usage !== undefined && usage.output_tokens === limit;
}

/** Corrects the ending of a reply that was reported as finished, but filled the window exactly. */
export async function checkWindow(
  ending: Ending,
  { model, headers }: ModelCall,
  { models, reply }: { models: ModelList; reply: Reply },
): Promise<Ending> {
  const total = ending.usage?.total_tokens ?? 0;
  if (ending.reason !== "stop" || total < SMALLEST_WINDOW) return ending;
  if (total !== (await models.windowOf(model, headers))) return ending;

  reply.repaired("cut_unreported");
  return { ...ending, reason: "max_output_tokens" };
}
