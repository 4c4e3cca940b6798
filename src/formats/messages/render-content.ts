import {
  type ContentPart,
  isMedia,
  type MediaPart,
  textIn,
  textOf,
} from "../../protocol/content.ts";
import type { ChatMessage, ChatPart } from "./chat-message.ts";

/** Content without media becomes a string, the one form that every chat template accepts. */
export function renderContent(parts: ContentPart[]): string | ChatPart[] {
  return parts.some(isMedia) ? parts.map(renderPart) : textIn(parts);
}

/** Whether a part is an image given by file id, which Chat Completions cannot express. */
export function isImageById(part: ContentPart): boolean {
  return part.type === "input_image" && part.image_url === undefined;
}

export function renderPart(part: ContentPart): ChatPart {
  return isMedia(part) ? renderMedia(part) : { type: "text", text: textOf(part) };
}

function renderMedia(part: MediaPart): ChatPart {
  if (part.type === "input_file") {
    // Chat Completions has no field for a file's URL. The engines that take one take it here.
    const { filename, file_id, file_data = part.file_url } = part;
    return { type: "file", file: { filename, file_data, file_id } };
  }
  if (part.image_url === undefined) return { type: "text", text: "[An image is not shown here.]" };

  const detail = part.detail === "original" ? "high" : part.detail;
  return {
    type: "image_url",
    image_url: { url: part.image_url, detail: detail === "auto" ? undefined : detail },
  };
}

/** Rewrites a message's files as `document_url` parts, the form that Mistral's API accepts. */
export function withDocumentUrls(message: ChatMessage): ChatMessage {
  if (message.role !== "user" || typeof message.content === "string") return message;
  return { ...message, content: message.content.map(asDocumentUrl) };
}

export function asDocumentUrl(part: ChatPart): ChatPart {
  if (part.type !== "file" || !part.file.file_data) return part;
  const { file_data: data, filename } = part.file;
  const url = /^(data|https?):/i.test(data) ? data : `data:application/pdf;base64,${data}`;
  return { type: "document_url", document_url: url, document_name: filename };
}
