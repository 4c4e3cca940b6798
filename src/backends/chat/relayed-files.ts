import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { asDocumentUrl, renderPart } from "../../formats/messages/render-content.ts";
import type { ContentPart, MediaPart } from "../../protocol/content.ts";
import { type Limits, pastLimit } from "../../protocol/limits.ts";
import type { NewPlace } from "../../turn/files/file-parts.ts";
import type { Profile } from "../profile.ts";

/** The `file` parts of a Chat Completions request that is relayed, and so has passed no schema. */
export class RelayedFiles {
  /** Each `file` part of the request, with the same part as the run would have it. */
  readonly parts = new Map<unknown, MediaPart>();
  readonly newParts = new Map<MediaPart, NewPlace>();
  readonly #messages: unknown[];

  constructor({ messages }: JsonObject, { content_parts }: Limits) {
    this.#messages = Array.isArray(messages) ? messages : [];

    for (const message of this.#messages) {
      if (!isJsonObject(message)) continue;
      if (message.role === "assistant") this.newParts.clear();
      for (const given of Array.isArray(message.content) ? message.content : []) {
        const part = toFilePart(given);
        if (!part) continue;
        if (this.parts.set(given, part).size > content_parts) {
          throw pastLimit(
            `The messages have more than ${content_parts} files`,
            "content_parts",
            "messages",
          );
        }
        this.newParts.set(part, message.role === "tool" ? "tool_output" : "message");
      }
    }
  }

  /** The request's messages, in which nothing but these parts has changed. */
  messagesWith(replacements: Map<ContentPart, ContentPart>, { file_parts }: Profile): unknown[] {
    const replace = (given: unknown) => {
      const part = this.parts.get(given);
      const sent = part && replacements.get(part);
      if (!sent || !isJsonObject(given)) return given;
      const rendered = file_parts === "file" ? renderPart(sent) : asDocumentUrl(renderPart(sent));
      return { ...rendered, cache_control: given.cache_control };
    };

    return this.#messages.map((message) =>
      isJsonObject(message) && Array.isArray(message.content)
        ? { ...message, content: message.content.map(replace) }
        : message,
    );
  }
}

function toFilePart(given: unknown): MediaPart | undefined {
  if (!isJsonObject(given) || given.type !== "file" || !isJsonObject(given.file)) return undefined;
  const [filename, file_data, file_id] = [
    given.file.filename,
    given.file.file_data,
    given.file.file_id,
  ].map((value) => (typeof value === "string" ? value : undefined));
  return file_data || file_id ? { type: "input_file", filename, file_data, file_id } : undefined;
}
