import * as z from "zod";
import { dispatch, jsonObject, listOf, optional } from "./schema.ts";

const inputText = z.looseObject({ type: z.literal("input_text"), text: z.string() });

const inputImage = z
  .looseObject({
    type: z.literal("input_image"),
    image_url: optional(z.string()),
    file_id: optional(z.string()),
    detail: optional(z.string()).transform((detail) => detail ?? "auto"),
  })
  .refine((part) => part.image_url || part.file_id, "expected an 'image_url' or a 'file_id'");

const inputFile = z
  .looseObject({
    type: z.literal("input_file"),
    filename: optional(z.string()),
    file_data: optional(z.string()),
    file_url: optional(z.string()),
    file_id: optional(z.string()),
  })
  .refine(
    (part) => part.file_data || part.file_url || part.file_id,
    "expected a 'file_data', a 'file_url' or a 'file_id'",
  );

const objects = optional(listOf(jsonObject)).transform((list) => list ?? []);

const outputText = z.looseObject({
  type: z.literal("output_text"),
  text: z.string(),
  annotations: objects,
  logprobs: objects,
});

const refusal = z.looseObject({ type: z.literal("refusal"), refusal: z.string() });

const contentPart = z.discriminatedUnion(
  "type",
  [inputText, inputImage, inputFile, outputText, refusal],
  "expected one of 'input_text', 'input_image', 'input_file', 'output_text', 'refusal'",
);

const contentParts = listOf(contentPart);

const plainText = z.string();

/** The content of a message or of a tool's output. */
export const textOrParts = dispatch((value) => (Array.isArray(value) ? contentParts : plainText));

export type ContentPart = z.output<typeof contentPart>;
export type MediaPart = z.output<typeof inputImage | typeof inputFile>;
type TextPart = Exclude<ContentPart, MediaPart>;

export function isMedia(part: ContentPart): part is MediaPart {
  return part.type === "input_image" || part.type === "input_file";
}

export function textOf(part: TextPart): string {
  return part.type === "refusal" ? part.refusal : part.text;
}

export function textIn(parts: ContentPart[]): string {
  const texts = parts.filter((part): part is TextPart => !isMedia(part));
  return texts.map(textOf).join("\n");
}

const tokenChance = z.object({
  token: z.string(),
  logprob: z.number(),
  bytes: z.array(z.number()).catch([]),
});

/** Chat Completions and Responses give log probabilities the same shape. */
export const logprob = tokenChance.extend({ top_logprobs: z.array(tokenChance).catch([]) });

export type Logprob = z.output<typeof logprob>;
