import { isJsonObject } from "../../base/json.ts";
import { checkItemCount, type Limits } from "../../protocol/limits.ts";

/** The fields of a message whose entries may each become an item. */
const LISTS = ["content", "tool_calls", "reasoning_details"];

const entriesOf = (list: unknown): unknown[] => (Array.isArray(list) ? list : []);

/**
 * Counts the blocks, parts and calls of a body's `messages` before they are parsed, so that a refusal
 * is quick. A message that has none counts as one.
 */
export function checkMessageEntries(body: unknown, limits: Limits): void {
  const messages = entriesOf(isJsonObject(body) && body.messages);
  checkItemCount(messages.length, limits, "context_items", "messages");

  let count = 0;
  for (const message of messages.filter(isJsonObject)) {
    count += LISTS.reduce((sum, name) => sum + entriesOf(message[name]).length, 0) || 1;
  }
  checkItemCount(count, limits, "context_items", "messages");
}
