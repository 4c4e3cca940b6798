import { ApiError } from "../protocol/errors.ts";
import { AdjustableError, withAdjustments } from "./adjustments.ts";
import type { ModelCall, RetryStrategy } from "./backend.ts";
import { RetryableError } from "./backend.ts";
import { hasHostedMedia } from "./history/hosted-calls.ts";
import { keepOwnState } from "./history/load.ts";
import { withoutOldMedia } from "./history/old-media.ts";
import { withoutOldest } from "./history/truncate.ts";
import type { Plan } from "./plan.ts";
import type { CountRepair, Repair } from "./repairs.ts";

interface Strategy {
  repair: Repair;
  /** What the next try does differently. Undefined if another would be in vain. */
  change(call: ModelCall, plan: Plan): Partial<ModelCall> | undefined;
}

const STRATEGIES: Record<RetryStrategy, Strategy> = {
  repeat: { repair: "retried", change: () => ({}) },
  narrow_tools: { repair: "retried", change: (_, plan) => plan.narrowOffer },
  drop_native_state: {
    repair: "reasoning_rejected",
    change: ({ steps }) => ({ steps: keepOwnState(steps) }),
  },
  drop_old_media: {
    repair: "media_rejected",
    change(call) {
      const steps = withoutOldMedia(call.steps);
      return steps && { steps };
    },
  },
};

/**
 * Decides whether a failed call is sent to the same worker again, and how. Each strategy is tried
 * once, and each adjustment once for a prompt. Truncation goes on while there is something to drop.
 */
export class Retries {
  readonly #plan: Plan;
  readonly #repaired: CountRepair;
  readonly #adjusted = new Set<string>();
  readonly #tried = new Set<RetryStrategy>();

  constructor(plan: Plan, repaired: CountRepair) {
    this.#plan = plan;
    this.#repaired = repaired;
  }

  /** The call to send after this error. Undefined if there is none. */
  after(error: unknown, call: ModelCall): ModelCall | undefined {
    const changes = this.#changesFor(error, call);
    if (!changes?.steps) return changes && { ...call, ...changes };

    // A shorter prompt leaves more room, so the client's own limit on the output holds again.
    this.#adjusted.clear();
    return { ...call, ...changes, adjustments: undefined };
  }

  #changesFor(error: unknown, call: ModelCall): Partial<ModelCall> | undefined {
    if (error instanceof AdjustableError && !this.#adjusted.has(error.subject)) {
      this.#adjusted.add(error.subject);
      this.#repaired("request_adjusted");
      return { adjustments: withAdjustments(call.adjustments, error.adjustments) };
    }
    if (isOverflow(error) && call.request.truncation === "auto") {
      const steps = withoutOldest(call.steps);
      if (steps) this.#repaired("history_truncated");
      return steps && { steps };
    }
    const strategy = strategyFor(error, call);
    if (!strategy || this.#tried.has(strategy)) return undefined;

    const { repair, change } = STRATEGIES[strategy];
    const changes = change(call, this.#plan);
    this.#tried.add(strategy);
    if (changes) this.#repaired(repair);
    return changes;
  }
}

function strategyFor(error: unknown, { steps }: ModelCall): RetryStrategy | undefined {
  if (error instanceof RetryableError) return error.strategy;
  // No client chose to send a hosted tool's image, so it must not cost the turn, however it is refused.
  const isRefusal =
    isOverflow(error) || (error instanceof ApiError && error.kind === "upstreamRefused");
  return isRefusal && hasHostedMedia(steps) ? "drop_old_media" : undefined;
}

export function isOverflow(error: unknown): boolean {
  return error instanceof ApiError && error.kind === "contextOverflow";
}
