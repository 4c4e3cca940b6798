import { EFFORTS } from "../../protocol/efforts.ts";
import { type ApiError, quote } from "../../protocol/errors.ts";
import { type Accepted, type AdjustableError, SCHEMA_LEVELS } from "../../turn/adjustments.ts";
import type { ModelCall } from "../../turn/backend.ts";
import { withoutOldest } from "../../turn/history/truncate.ts";
import { readStatedCounts } from "../failures/overflow-counts.ts";
import { matchesAny, REJECTED_SCHEMA } from "../failures/patterns.ts";
import { LIMIT_FIELDS } from "../hidden-cuts.ts";
import { ASK_FOR_PREFILL } from "./fit-prefill.ts";
import { fitSchemas } from "./fit-schemas.ts";

/** A request that an engine has refused. */
export interface RefusedCall {
  error: ApiError;
  /** The call as the engine was sent it. */
  call: ModelCall;
  accepted: Accepted;
  /** The limits on output tokens that the engine was sent, with the client's own first. */
  limits: number[];
  /** Callsign rendered the prompt, so the engine saw only the limit and the schemas. */
  isRendered: boolean;
}

type RetryAdvice = Pick<AdjustableError, "subject" | "adjustments">;
type RefusalReader = (text: string, refused: RefusedCall) => RetryAdvice | undefined;

/**
 * Messages that say the output limit is above the model's maximum. Some capture that as `most`,
 * or the number after it as `above`.
 */
const LIMIT_TOO_HIGH = {
  // SGLang's message is OpenAI's. OpenAI, SGLang and vLLM give all the tokens they can if sent no
  // limit.
  openai: /max_(completion_)?tokens is too large/i,
  vllm: /max_\w*tokens=\d+ cannot be greater than/i,
  groq: /max_\w*tokens.? must be less than or equal to \D?(?<most>\d+)/i,
  deepseek: /range of max_tokens (is|should be) \[1, (?<most>\d+)\]/i,
  anthropic: /max_tokens: \d+ > (?<most>\d+), which is the maximum/i,
  gemini: /maxOutputTokens value of \d+ .* to (?<above>\d+) \(exclusive\)/i,
};

const ABOUT_EFFORT =
  /reasoning[ _.]?(effort|value)|does not support (thinking|effort level)|invalid thinking/i;
const BEFORE_VALUES = /must be|should be|one of|(supported|allowed|valid) (values|types|levels)/i;
const UNSUPPORTED = /unavailable|not support|unsupported|must be|unknown variant/i;
const NO_STREAMING =
  /\bstream(ing)?\b.{0,40}(not supported|does not support|unsupported)|(not support|verified to) stream(ing)?\b/i;
const UNKNOWN_FIELD =
  /unknown|unrecognized|unsupported|not supported|not permitted|extra_forbidden/i;

/** Messages that refuse a prefill, or the way in which it was sent. */
const REFUSED_PREFILL = {
  // Transformers also names this field when a template does not show the last message as it is.
  fields: /continue_final_message|add_generation_prompt/,
  // "Assistant response prefill is incompatible with enable_thinking."
  "llama.cpp": /\bprefill/i,
  // "prefix is only available when using beta api", "Function call should not be used with prefix"
  deepseek: /\bprefix\b/i,
  kimi: /\bpartial\b/i,
  // Such as "The last message must have role=user".
  roles: /\b(last|final) (role|message)\b/i,
};

/**
 * Fields that can be omitted if refused: they do not change the answer, or Callsign enforces them
 * itself.
 */
const DISPENSABLE_FIELDS =
  /\b(stream_options|parallel_tool_calls|verbosity|safety_identifier|prompt_cache_key|prompt_cache_retention)\b/;

/**
 * Under `truncation: "auto"`, history is dropped when the answer would otherwise have less room
 * than the smaller of these two: a share of the window, and a number of tokens.
 */
const MIN_ROOM_SHARE = 1 / 8;
const MIN_ROOM_TOKENS = 4096;

const readLimit: RefusalReader = (text, { error, call, limits }) => {
  const [wanted] = limits;
  if (wanted === undefined) return undefined;
  const tooHigh = Object.values(LIMIT_TOO_HIGH)
    .map((pattern) => pattern.exec(text))
    .find(Boolean);
  // SGLang's Responses route quotes a limit that is two lower than the one it was sent.
  const namesLimit = new RegExp(`\\b(${limits.join("|")})\\b|tokens for the completion`).test(text);
  if (!tooHigh && !(error.kind === "contextOverflow" && namesLimit)) return undefined;

  const { window, prompt } = readStatedCounts(text);
  const stated = Number(tooHigh?.groups?.most ?? Number(tooHigh?.groups?.above) - 1);
  const most = tooHigh ? stated : window - prompt;
  if (most < 1) return undefined;
  const mayTruncate = !tooHigh && call.request.truncation === "auto";
  const minRoom = Math.min(wanted, window * MIN_ROOM_SHARE, MIN_ROOM_TOKENS);
  if (mayTruncate && most < minRoom && withoutOldest(call.steps)) return undefined;

  // The refusal may be about a configured limit that is higher than the client's.
  const lowered = Math.min(most || wanted, wanted);
  if (lowered < Math.max(...limits) && call.adjustments?.maxOutputTokens === undefined) {
    return { subject: "limit", adjustments: { maxOutputTokens: lowered } };
  }
  // The window has less room than the limit, so the reply stays within the limit if none is sent.
  const fields = Object.fromEntries(LIMIT_FIELDS.map((field) => [field, "omit"]));
  return { subject: "no limit", adjustments: { fields } };
};

const readSchema: RefusalReader = (text, { call, accepted }) => {
  if (!matchesAny(REJECTED_SCHEMA, text)) return undefined;
  const looser = SCHEMA_LEVELS.slice(SCHEMA_LEVELS.indexOf(accepted.schemas) + 1);
  const schemas = looser.find((level) => fitSchemas(call, level) !== call);
  return schemas && { subject: `schemas ${schemas}`, adjustments: { schemas } };
};

const readEffort: RefusalReader = (text, { call, accepted }) => {
  const sent = call.request.reasoning?.effort;
  if (!sent || !ABOUT_EFFORT.test(text)) return undefined;

  const at = text.search(BEFORE_VALUES);
  const named = new Set(at === -1 ? [] : text.slice(at).split(/\W+/));
  const before = accepted.efforts === true ? EFFORTS : accepted.efforts;
  const efforts = before.filter((effort) => effort !== sent && named.has(effort));
  return { subject: `effort ${sent}`, adjustments: { efforts } };
};

const readTier: RefusalReader = (text, { call }) =>
  call.request.service_tier && /service[ _]tier/i.test(text)
    ? { subject: "tier", adjustments: { service_tiers: [] } }
    : undefined;

const readToolChoice: RefusalReader = (text, { call: { toolChoice, policy }, accepted }) => {
  if (policy.mode !== "required" || toolChoice === "auto" || !/tool_choice/.test(text))
    return undefined;
  const sent = toolChoice === "required" ? "required" : "named";
  const wasOffered = accepted.forced_calls.includes(sent);
  const forced_calls = wasOffered ? accepted.forced_calls.filter((form) => form !== sent) : [];
  return { subject: `tool_choice ${sent}`, adjustments: { forced_calls } };
};

const readFormat: RefusalReader = (text, { call, accepted }) => {
  const sent = call.request.text?.format?.type ?? "text";
  if (sent === "text" || matchesAny(REJECTED_SCHEMA, text)) return undefined;
  if (
    !/response.format|(text|output_config)\.format|json.mode/i.test(text) ||
    !UNSUPPORTED.test(text)
  )
    return undefined;
  const text_formats = accepted.text_formats.filter((type) => type !== sent);
  return { subject: `format ${sent}`, adjustments: { text_formats } };
};

const readPrefill: RefusalReader = (text, { call }) =>
  call.request.prefill && Object.values(REFUSED_PREFILL).some((pattern) => pattern.test(text))
    ? ASK_FOR_PREFILL
    : undefined;

const readStreaming: RefusalReader = (text, { call }) =>
  NO_STREAMING.test(text) && !call.adjustments?.unstreamed
    ? { subject: "stream", adjustments: { unstreamed: true } }
    : undefined;

const readField: RefusalReader = (text, { call }) => {
  if (/'max_tokens' is not supported.*'max_completion_tokens'/.test(text)) {
    return {
      subject: "max_tokens",
      adjustments: { fields: { max_tokens: "max_completion_tokens" } },
    };
  }
  const field = UNKNOWN_FIELD.test(text) ? DISPENSABLE_FIELDS.exec(text)?.[1] : undefined;
  if (!field) return undefined;

  // Only the token counts reveal a cut call, and an unstreamed reply always includes them.
  const needsCounts = field === "stream_options" && call.tools.length > 0;
  const adjustments = { fields: { [field]: "omit" }, ...(needsCounts && { unstreamed: true }) };
  return { subject: field, adjustments };
};

/** `readSchema` comes first, because a refusal of a schema may quote any words from that schema. */
const READERS = [
  readSchema,
  readLimit,
  readPrefill,
  readEffort,
  readTier,
  readToolChoice,
  readFormat,
  readStreaming,
  readField,
];

/** Returns the adjustment that a refusal's message suggests, if any. */
export function readRefusal(refused: RefusedCall): RetryAdvice | undefined {
  const text = textOf(refused.error);
  return readersFor(refused)
    .map((read) => read(text, refused))
    .find(Boolean);
}

function readersFor({ error, isRendered }: RefusedCall): RefusalReader[] {
  if (error.kind === "contextOverflow") return [readLimit];
  return isRendered ? [readSchema] : READERS;
}

/**
 * Returns a sentence that names the tool whose schema was refused. Engines give only its position,
 * at best.
 */
export function nameRefusedTool({
  error,
  call: { tools, request },
}: RefusedCall): string | undefined {
  const text = textOf(error);
  if (!matchesAny(REJECTED_SCHEMA, text)) return undefined;

  const position = numberIn(/\btools?[ .[](\d+)|declarations\[(\d+)|(\d+),\s*"function"/i, text);
  const isOnlySchema = tools.length === 1 && request.text?.format?.type !== "json_schema";
  const name = tools[isOnlySchema ? 0 : position]?.name;
  return typeof name === "string"
    ? `This is about the schema of the tool ${quote(name)}.`
    : undefined;
}

function textOf({ body: { param, code, message } }: ApiError): string {
  return `${message} ${code} ${param}`;
}

/** The first number that the pattern captures, or NaN. */
function numberIn(pattern: RegExp, text: string): number {
  return Number(pattern.exec(text)?.slice(1).find(Boolean));
}
