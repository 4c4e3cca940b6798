import { CHAT_RULES } from "./chat-rules.ts";
import { ITEM_RULES } from "./item-rules.ts";
import { MESSAGES_RULES } from "./messages-rules.ts";
import { PROBE_RULES } from "./probe-rules.ts";
import { RESPONSE_RULES } from "./response-rules.ts";
import { SSE_RULES } from "./sse-rules.ts";

export type { Severity } from "./rule.ts";

/** The rules that can be checked on a single stream or response. */
export const STREAM_RULES = {
  ...RESPONSE_RULES,
  ...ITEM_RULES,
  ...SSE_RULES,
  ...MESSAGES_RULES,
  ...CHAT_RULES,
};

/**
 * Every rule, by name. Users' scripts depend on the names, so never rename one. A test keeps
 * docs/check.md in step with this table.
 */
export const RULES = { ...STREAM_RULES, ...PROBE_RULES };

export type Rule = keyof typeof RULES;
