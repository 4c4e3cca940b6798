import { EFFORTS } from "../../protocol/efforts.ts";
import { ApiError } from "../../protocol/errors.ts";
import { AdjustableError } from "../../turn/adjustments.ts";
import type { ModelCall } from "../../turn/backend.ts";
import { matchesAny, REJECTED_SCHEMA } from "../failures/patterns.ts";
import { WorkerError } from "../failures/worker-error.ts";
import type { Profile } from "../profile.ts";
import { THINKING_LEVELS, thinkingFormOf } from "./request/thinking.ts";

type GeminiAdvice = Pick<AdjustableError, "subject" | "adjustments">;

/** Such as "Thinking level MINIMAL is not supported for this model." */
const LEVEL_VALUE = /thinking.level\b.*(\b|_)(MINIMAL|LOW|MEDIUM|X?HIGH)\b/i;
/** Such as "Budget 0 is invalid. This model only works in thinking mode." */
const BUDGET_VALUE =
  /budget \(?\d+\)? is invalid|setting thinking_budget to|budget is out of range/i;
/** Such as "Thinking level is not supported for this model." */
const THINKING_FORM = /thinking.(level|budget) is not supported/i;
/** Such as "Thinking_config.include_thoughts is only enabled when thinking is enabled." */
const NO_THINKING = /thinking is not (supported|enabled)|include_thoughts is only/i;

/** Such as "Function calling with a response mime type: 'application/json' is unsupported". */
const NO_FORMAT =
  /response mime type.*unsupported|json mode is not enabled|controlled generation is not supported/i;

/** Such as "Multiple tools are supported only when they are all search tools." */
const NO_SEARCH_WITH_FUNCTIONS =
  /tool use with function calling is unsupported|all search tools|cannot be combined in the same request|context circulation is not enabled/i;

/** Turns a refusal that shows what this model would accept into an error that has it sent that way. */
export function withAdvice(error: unknown, call: ModelCall, profile: Profile): unknown {
  const isRefusal = error instanceof ApiError && error.kind === "upstreamRefused";
  // The refusal of a schema may quote any words from that schema.
  if (!isRefusal || error instanceof WorkerError || matchesAny(REJECTED_SCHEMA, error.message)) {
    return error;
  }
  const advice = readThinking(error.message, call, profile) ?? readCombination(error.message, call);
  return advice ? new AdjustableError(advice, error.kind, error.message) : error;
}

function readThinking(text: string, call: ModelCall, profile: Profile): GeminiAdvice | undefined {
  const { reasoning } = call.request;
  const form = thinkingFormOf(call, profile);
  if (!reasoning || form === "omit") return undefined;

  const sent = reasoning.effort;
  if (sent && (LEVEL_VALUE.test(text) || BUDGET_VALUE.test(text))) {
    const known = call.adjustments?.efforts ?? profile.efforts;
    // Several efforts may share the level that was refused.
    const efforts = EFFORTS.filter((effort) => known === true || known.includes(effort)).filter(
      (effort) =>
        form === "level" ? THINKING_LEVELS[effort] !== THINKING_LEVELS[sent] : effort !== sent,
    );
    return { subject: `effort ${sent}`, adjustments: { efforts } };
  }

  const subject = `thinking ${form}`;
  if (THINKING_FORM.test(text) && !call.adjustments?.thinking) {
    return { subject, adjustments: { thinking: form === "level" ? "budget" : "level" } };
  }
  const isRefused = THINKING_FORM.test(text) || NO_THINKING.test(text);
  return isRefused ? { subject, adjustments: { thinking: "omit" } } : undefined;
}

/** Models before Gemini 3 take neither an answer's format nor a search together with functions. */
function readCombination(text: string, { request, tools }: ModelCall): GeminiAdvice | undefined {
  if (request.text?.format && NO_FORMAT.test(text)) {
    return { subject: "format", adjustments: { text_formats: [] } };
  }
  const functions = tools.filter(({ type }) => type === "function");
  const isMixed = functions.length > 0 && functions.length < tools.length;
  return isMixed && NO_SEARCH_WITH_FUNCTIONS.test(text)
    ? { subject: "search", adjustments: { fields: { googleSearch: "omit" } } }
    : undefined;
}
