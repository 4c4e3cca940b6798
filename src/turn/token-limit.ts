import type { Usage } from "../protocol/response.ts";
import type { ModelCall } from "./backend.ts";

/**
 * Whether a reply is exactly as long as it was allowed to be, which gives away a hidden cut. A
 * longer one does not: its upstream may ignore the limit, or leave reasoning out of it.
 */
export function endsAtLimit({ request }: ModelCall, usage: Usage | undefined): boolean {
  return usage !== undefined && usage.output_tokens === request.max_output_tokens;
}

/** The weaker test, which is enough for a reply that is known to be broken. */
export function reachesLimit({ request }: ModelCall, usage: Usage | undefined): boolean {
  return (usage?.output_tokens ?? 0) >= (request.max_output_tokens ?? Number.POSITIVE_INFINITY);
}
