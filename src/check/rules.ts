import { ITEM_RULES } from "./rules/item-rules.ts";
import { PROBE_RULES } from "./rules/probe-rules.ts";
import { RESPONSE_RULES } from "./rules/response-rules.ts";
import { SSE_RULES } from "./rules/sse-rules.ts";

export type { Severity } from "./rules/rule.ts";

/** Everything that the checker holds a stream to. */
export const STREAM_RULES = { ...RESPONSE_RULES, ...ITEM_RULES, ...SSE_RULES };

/** A test holds docs/check.md to this table. Scripts go by the names, so those never change. */
export const RULES = { ...STREAM_RULES, ...PROBE_RULES };

export type Rule = keyof typeof RULES;
