import { isJsonObject, type JsonObject } from "../base/json.ts";
import { unsupported } from "../protocol/request.ts";
import type { Adjustments } from "../turn/adjustments.ts";
import type { ModelCall } from "../turn/backend.ts";
import { limitFieldsOf } from "./hidden-cuts.ts";
import type { Upstream } from "./upstream.ts";

/**
 * The options that have the same name in the client's request, in Chat Completions and in
 * Responses. They include engines' extensions, such as `top_k`.
 */
export function commonOptions({ request }: ModelCall): JsonObject {
  return {
    temperature: request.temperature,
    top_p: request.top_p,
    presence_penalty: request.presence_penalty,
    frequency_penalty: request.frequency_penalty,

    top_k: request.top_k,
    min_p: request.min_p,
    seed: request.seed,
    stop: request.stop,
    repetition_penalty: request.repetition_penalty,
    chat_template_kwargs: request.chat_template_kwargs,

    user: request.user,
    safety_identifier: request.safety_identifier,
    prompt_cache_key: request.prompt_cache_key,
  };
}

/** The name that the client knows for each Chat Completions field, for use in error messages. */
const CLIENT_NAMES = new Map([
  ["max_tokens", "max_output_tokens"],
  ["logprobs", "top_logprobs"],
  ["reasoning_effort", "reasoning.effort"],
  ["response_format", "text.format"],
  ["verbosity", "text.verbosity"],
]);

/**
 * Builds the final request body. It starts from the configured `body`, and adds each rendered field
 * according to the profile's rule for it. Adjustments learnt from the upstream's refusals are
 * applied last, to the configured fields too.
 */
export function shapeBody(body: JsonObject, upstream: Upstream, learnt?: Adjustments): JsonObject {
  const shaped = Object.fromEntries(Object.entries(upstream.body));

  for (const field in body) {
    const value = body[field];
    if (value === undefined) continue;

    const rule = ruleFor(field, upstream.profile.fields) ?? "send";
    if (rule === "omit") continue;
    if (rule === "refuse") {
      throw unsupported(CLIENT_NAMES.get(field) ?? field, `Upstream '${upstream.name}' lacks it.`);
    }

    const name = rule === "send" ? field : rule;
    const extra = shaped[name];
    shaped[name] = isJsonObject(extra) && isJsonObject(value) ? { ...extra, ...value } : value;
  }
  if (!learnt) return shaped;

  for (const field of limitFieldsOf(upstream.profile)) {
    const limit = shaped[field];
    if (typeof limit !== "number") continue;
    const isOmitted = learnt.fields?.max_output_tokens === "omit";
    shaped[field] = isOmitted ? undefined : Math.min(limit, learnt.maxOutputTokens ?? limit);
  }
  return withRules(shaped, learnt.fields ?? {});
}

/** A client of Chat Completions chooses the names of some fields, and may choose `constructor`. */
function ruleFor(field: string, rules: Record<string, string>): string | undefined {
  return Object.hasOwn(rules, field) ? rules[field] : undefined;
}

function withRules(body: JsonObject, rules: Record<string, string>): JsonObject {
  const renamed = Object.entries(body).map(([field, value]) => [
    ruleFor(field, rules) ?? field,
    value,
  ]);
  return Object.fromEntries(renamed.filter(([name]) => name !== "omit"));
}
