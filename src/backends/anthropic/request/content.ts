import { readDataUrl } from "../../../base/data-url.ts";
import type { JsonObject } from "../../../base/json.ts";
import { type ContentPart, isMedia, type MediaPart, textOf } from "../../../protocol/content.ts";
import { textBlocks } from "./turns.ts";

export function renderPart(part: ContentPart): JsonObject[] {
  return isMedia(part) ? [renderMedia(part)] : textBlocks(textOf(part));
}

/** Puts a file's data or text into the block that referred to it, which keeps its title and its options. */
export function withSource(written: JsonObject, part: ContentPart): JsonObject[] {
  if (isMedia(part)) {
    const block = renderMedia(part);
    return [block.type === written.type ? { ...block, ...written, source: block.source } : block];
  }
  if (written.type !== "document") return renderPart(part);
  return [{ ...written, source: { type: "text", media_type: "text/plain", data: textOf(part) } }];
}

function renderMedia(part: MediaPart): JsonObject {
  if (part.type === "input_image") {
    return { type: "image", source: sourceOf(part.image_url, part.file_id, "image/png") };
  }
  const source = sourceOf(part.file_data ?? part.file_url, part.file_id, "application/pdf");
  // OpenAI's clients may send an image as a file, and Anthropic's documents are never images.
  if (source.media_type?.startsWith("image/")) return { type: "image", source };
  return { type: "document", source, title: part.filename || undefined };
}

/** `given` is a URL, a data URL, or bare base64 of the usual type. */
function sourceOf(given: string | undefined, file_id: string | undefined, usualType: string) {
  if (given === undefined) return { type: "file", file_id };
  if (/^https?:/i.test(given)) return { type: "url", url: given };

  const { type = usualType, base64 = given } = readDataUrl(given) ?? {};
  return { type: "base64", media_type: type, data: base64 };
}
