import * as z from "zod";
import { dispatch, listOf, optional, typeOf } from "../../base/zod-schemas.ts";
import { contentParts, textOrParts } from "../../protocol/content.ts";

// What an import requires of the JSON in a row: the fields that Callsign later reads without a check.
// A request's own schemas do not serve, because they fill in what is missing, apply today's limits,
// and refuse some of what an upstream may have said.

const text = z.string();
const anyItem = z.object({ type: text.min(1), id: text.min(1) });
const reasoningParts = listOf(z.object({ type: text, text }));
const call = anyItem.extend({ call_id: text, name: text });

const ITEMS = new Map<unknown, z.ZodType>([
  [
    "message",
    anyItem.extend({
      role: z.enum(["user", "assistant", "system", "developer"]),
      content: contentParts,
    }),
  ],
  ["reasoning", anyItem.extend({ summary: reasoningParts, content: optional(reasoningParts) })],
  ["function_call", call.extend({ arguments: text })],
  ["custom_tool_call", call.extend({ input: text })],
  ["agent_message", anyItem.extend({ author: text, recipient: text, content: contentParts })],
]);

const toolOutput = anyItem.extend({ output: textOrParts });
const answer = toolOutput.extend({ call_id: text });
const standaloneOutput = toolOutput.extend({ name: text });

/** An upstream's item of any other type is stored as it came, even if it is a tool's output. */
export const upstreamItem = dispatch((item) => ITEMS.get(typeOf(item)) ?? anyItem);

export const clientItem = dispatch((item) => {
  const type = typeOf(item);
  if (type === "custom_tool_call_output") return answer;
  if (type !== "function_call_output") return upstreamItem;
  return standaloneOutput.safeParse(item).success ? standaloneOutput : answer;
});

export const responseBody = z.object({
  id: text,
  model: text,
  tools: z.array(z.unknown()),
  text: z.object({ format: z.object({ type: text }) }),
});

const event = z.object({ type: text, sequence_number: z.int().nonnegative() });
const wholeEvents = z.object({ events: listOf(event) });
const packedEvents = z.object({
  packed: listOf(z.object({ event, more: z.array(text).optional() })),
});

/** Versions 2 and 3 hold whole events, and version 4 holds both forms. */
export const journalBody = dispatch((body) =>
  typeof body === "object" && body !== null && "events" in body ? wholeEvents : packedEvents,
);
