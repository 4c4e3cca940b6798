import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import type { Effort } from "../../../protocol/efforts.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import type { Profile } from "../../profile.ts";
import { isThinking, runningLoopOf, type Turn } from "./turns.ts";

/** The models up to Claude 4.5 take a budget of tokens. Later ones take a level of effort. */
const TAKES_BUDGET = /claude-(3|(opus|sonnet|haiku)-4(-[015])?($|[-@]20|-v\d|-latest))/;

const MIN_BUDGET = 1024;
const BUDGETS: Record<Exclude<Effort, "none">, number> = {
  minimal: MIN_BUDGET,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 28_672,
};

interface ThinkingFields {
  thinking?: JsonObject;
  effort?: unknown;
}

/**
 * Says how much the model is to think. `given` is the body of a Messages client, whose own choice
 * stands unless the upstream has refused it.
 */
export function thinkingFields(
  call: ModelCall,
  profile: Profile,
  turns: Turn[],
  given: JsonObject | undefined,
): ThinkingFields {
  const { adjustments } = call;
  const control = adjustments?.thinking ?? profile.thinking;
  const isAsGiven = given && control === "auto" && !adjustments?.efforts;
  const fields = isAsGiven ? givenFields(given) : ownFields(call, control, given);

  const { thinking } = fields;
  if (thinking?.type !== "enabled") return fields;
  return {
    ...fields,
    thinking: startsLoopWithThinking(turns)
      ? fitBudget(thinking, call.request.max_output_tokens)
      : undefined,
  };
}

function givenFields({ thinking, output_config: config }: JsonObject): ThinkingFields {
  return {
    thinking: isJsonObject(thinking) ? thinking : undefined,
    effort: isJsonObject(config) ? config.effort : undefined,
  };
}

function ownFields(
  { model, request, toolChoice, policy }: ModelCall,
  control: Profile["thinking"],
  given: JsonObject | undefined,
): ThinkingFields {
  const { effort, summary } = request.reasoning ?? {};
  if (control === "omit" || !(effort || summary || given?.thinking)) return {};
  if (effort === "none") return { thinking: { type: "disabled" } };

  // Anthropic refuses thinking beside a forced call or a prefill.
  const mayThink = !request.prefill && (policy.mode !== "required" || toolChoice === "auto");
  if (control === "budget" || (control === "auto" && TAKES_BUDGET.test(model))) {
    const budget_tokens = BUDGETS[effort ?? "medium"];
    return mayThink ? { thinking: { type: "enabled", budget_tokens } } : {};
  }
  return { thinking: mayThink ? { type: "adaptive", display: "summarized" } : undefined, effort };
}

/** A budget must be below the limit on the output. One that is not leaves a quarter for the answer. */
export function fitBudget(
  thinking: JsonObject,
  limit = Number.POSITIVE_INFINITY,
): JsonObject | undefined {
  if (Number(thinking.budget_tokens) < limit) return thinking;
  const budget_tokens = Math.floor(limit * 0.75);
  return budget_tokens >= MIN_BUDGET ? { ...thinking, budget_tokens } : undefined;
}

/**
 * With a budget, Anthropic refuses a running tool loop that does not begin with its own thinking. A
 * loop that another model began therefore goes on without thinking.
 */
function startsLoopWithThinking(turns: Turn[]): boolean {
  const first = runningLoopOf(turns)[0]?.content[0];
  return first === undefined || isThinking(first);
}
