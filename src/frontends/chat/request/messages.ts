import * as z from "zod";
import { dispatch, jsonObject, listOf, optional } from "../../../base/zod-schemas.ts";
import { clientId } from "../../../protocol/items.ts";

// These schemas are loose, so that the fields which they do not name can be passed on or reported.

const text = z.looseObject({ type: z.literal("text"), text: z.string() });
const refusal = z.looseObject({ type: z.literal("refusal"), refusal: z.string() });

const image = z.looseObject({
  type: z.literal("image_url"),
  image_url: z.looseObject({ url: z.string().min(1), detail: optional(z.string()) }),
});

const file = z.looseObject({
  type: z.literal("file"),
  file: z
    .looseObject({
      filename: optional(z.string()),
      file_data: optional(z.string()),
      file_id: optional(z.string()),
    })
    .refine((given) => given.file_data || given.file_id, "expected a 'file_data' or a 'file_id'"),
});

const part = z.discriminatedUnion(
  "type",
  [text, refusal, image, file],
  "expected one of 'text', 'refusal', 'image_url', 'file'",
);

function textOr<Part extends z.ZodType>(each: Part) {
  const [plain, parts] = [z.string(), listOf(each)];
  return dispatch((value) => (Array.isArray(value) ? parts : plain));
}

const anyContent = textOr(part);
const ownContent = textOr(
  z.discriminatedUnion("type", [text, refusal], "expected 'text' or 'refusal'"),
);

const toolCall = z.looseObject({
  id: clientId,
  type: optional(z.literal("function")),
  function: z.looseObject({
    name: z.string().min(1),
    arguments: optional(z.union([z.string(), jsonObject], "expected a string of JSON")),
  }),
});

const assistantMessage = z.looseObject({
  role: z.literal("assistant"),
  content: optional(ownContent),
  refusal: optional(z.string()),
  reasoning: optional(z.string()),
  reasoning_content: optional(z.string()),
  reasoning_details: optional(listOf(jsonObject)),
  tool_calls: optional(listOf(toolCall)),
});

export const message = z.discriminatedUnion(
  "role",
  [
    z.looseObject({ role: z.enum(["system", "developer", "user"]), content: anyContent }),
    assistantMessage,
    z.looseObject({
      role: z.literal("tool"),
      tool_call_id: clientId,
      content: optional(anyContent),
    }),
  ],
  "expected one of 'system', 'developer', 'user', 'assistant', 'tool'",
);

export type PartParam = z.output<typeof part>;
export type ToolCallParam = z.output<typeof toolCall>;
export type AssistantParam = z.output<typeof assistantMessage>;
export type MessageParam = z.output<typeof message>;
