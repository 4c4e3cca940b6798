import * as z from "zod";
import { dispatch, jsonObject, lenient, typeOf } from "../../../base/zod-schemas.ts";
import { toUsage } from "../../../protocol/usage.ts";

// The model's output is parsed strictly, so that none is dropped unnoticed. Metadata is parsed
// leniently.

const text = z.string().nullish();

/** Any block. Its other fields are kept, because a block may have to go back as it came. */
const block = z.looseObject({
  type: z.string(),
  text,
  thinking: text,
  signature: text,
  id: text,
  name: text,
  citations: z.array(jsonObject).nullish(),
});

const blockDelta = z.looseObject({
  type: z.string(),
  text,
  thinking: text,
  signature: text,
  partial_json: text,
  citation: jsonObject.nullish(),
});

/** The fields of a message apart from its content. A stream has some at its start and some at its end. */
const messageFields = z.looseObject({
  stop_reason: text,
  stop_sequence: lenient(z.string()),
  usage: lenient(jsonObject),
});

export const messageSchema = messageFields.extend({ content: z.array(block) });

const index = z.int();

const knownEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("message_start"), message: messageSchema.partial() }),
  z.object({ type: z.literal("content_block_start"), index, content_block: block }),
  z.object({ type: z.literal("content_block_delta"), index, delta: blockDelta }),
  z.object({ type: z.literal("content_block_stop"), index, incomplete: lenient(z.boolean()) }),
  z.object({
    type: z.literal("message_delta"),
    delta: messageFields,
    usage: lenient(jsonObject),
    context_management: lenient(jsonObject),
  }),
  z.object({ type: z.literal("message_stop") }),
]);

const KNOWN_TYPES = new Set<unknown>(knownEvent.options.map(({ shape }) => shape.type.value));

/** Anthropic may add kinds of event, and asks clients to pass over them. */
const otherEvent = z.unknown().transform(() => ({ type: "other" as const }));

export const eventSchema = dispatch((value) =>
  KNOWN_TYPES.has(typeOf(value)) ? knownEvent : otherEvent,
);

const count = lenient(z.int().nonnegative());

/** Anthropic's `input_tokens` leaves out what was read from or written to the cache. */
export const usageSchema = z
  .object({
    input_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    output_tokens: z.int().nonnegative(),
    output_tokens_details: lenient(z.object({ thinking_tokens: count })),
  })
  .transform((counts) => {
    const { cache_read_input_tokens: cached = 0, cache_creation_input_tokens: cacheWrites = 0 } =
      counts;
    return toUsage({
      input: (counts.input_tokens ?? 0) + cached + cacheWrites,
      output: counts.output_tokens,
      cached,
      cacheWrites,
      reasoning: counts.output_tokens_details?.thinking_tokens,
    });
  });

export type Block = z.output<typeof block>;
export type BlockDelta = z.output<typeof blockDelta>;
export type MessageFields = z.output<typeof messageFields>;
