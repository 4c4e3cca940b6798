import * as z from "zod";
import { dispatch, jsonObject, listOf, optional } from "../base/zod-schemas.ts";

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

const inputAudio = z
  .looseObject({
    type: z.literal("input_audio"),
    audio_url: optional(z.string()),
    file_id: optional(z.string()),
    input_audio: optional(jsonObject),
  })
  .refine(
    (part) => part.audio_url || part.file_id || part.input_audio,
    "expected an 'audio_url', a 'file_id' or an 'input_audio'",
  );

const inputVideo = z
  .looseObject({
    type: z.literal("input_video_reference"),
    video_id: optional(z.string()),
    file_id: optional(z.string()),
  })
  .refine((part) => part.video_id || part.file_id, "expected a 'video_id' or a 'file_id'");

/** Codex puts a sub-agent's task in such a part. It is plain text unless OpenAI's model wrote it. */
const encryptedContent = z.looseObject({
  type: z.literal("encrypted_content"),
  encrypted_content: z.string(),
});

const objects = optional(listOf(jsonObject)).transform((list) => list ?? []);

const outputText = z.looseObject({
  type: z.literal("output_text"),
  text: z.string(),
  annotations: objects,
  logprobs: objects,
});

const refusal = z.looseObject({ type: z.literal("refusal"), refusal: z.string() });

export const contentPart = z.discriminatedUnion(
  "type",
  [inputText, inputImage, inputFile, inputAudio, inputVideo, encryptedContent, outputText, refusal],
  "expected one of 'input_text', 'input_image', 'input_file', 'input_audio', " +
    "'input_video_reference', 'encrypted_content', 'output_text', 'refusal'",
);

export const contentParts = listOf(contentPart);

const plainText = z.string();

/** The content of a message or of a tool's output. */
export const textOrParts = dispatch((value) => (Array.isArray(value) ? contentParts : plainText));

export type ContentPart = z.output<typeof contentPart>;
export type MediaPart = z.output<typeof inputImage | typeof inputFile>;
type TextPart = Exclude<ContentPart, MediaPart>;

export function isMedia(part: ContentPart): part is MediaPart {
  return part.type === "input_image" || part.type === "input_file";
}

/**
 * Whether an id has the form that `/v1/files` gives. Any other may be that of an upstream's file.
 * Many servers make theirs from a random UUID, whose thirteenth digit is a 4.
 */
export function looksLikeOwnFileId(id: string): boolean {
  return /^file-[\da-f]{12}(?!4)[\da-f]{20}$/.test(id);
}

/** OpenAI encrypts with Fernet, whose tokens all begin alike and have at least 100 characters. */
export function isCiphertext(part: ContentPart): boolean {
  if (part.type !== "encrypted_content") return false;
  const text = part.encrypted_content;
  return text.startsWith("gAAAAA") && text.length >= 100 && !/[^\w=-]/.test(text);
}

/** Whether only an upstream that speaks the Responses API can be given this part. */
export function isResponsesOnly(part: ContentPart): boolean {
  return part.type === "input_audio" || part.type === "input_video_reference" || isCiphertext(part);
}

/** The text of a part. A part that only a Responses upstream can read gives a notice instead. */
export function textOf(part: TextPart): string {
  switch (part.type) {
    case "input_text":
    case "output_text":
      return part.text;
    case "refusal":
      return part.refusal;
    case "encrypted_content":
      return isCiphertext(part) ? "[Encrypted text is left out here.]" : part.encrypted_content;
    case "input_audio":
      return "[Audio is left out here.]";
    case "input_video_reference":
      return "[A video is left out here.]";
  }
}

export function textIn(parts: ContentPart[]): string {
  const texts = parts.filter((part): part is TextPart => !isMedia(part));
  return texts.map(textOf).join("\n");
}

const tokenLogprob = z.object({
  token: z.string(),
  logprob: z.number(),
  bytes: z.array(z.number()).catch([]),
});

/** Chat Completions and Responses give log probabilities the same shape. */
export const logprob = tokenLogprob.extend({ top_logprobs: z.array(tokenLogprob).catch([]) });

export type Logprob = z.output<typeof logprob>;
