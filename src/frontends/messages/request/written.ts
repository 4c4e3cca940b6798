import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { type ContentPart, looksLikeOwnFileId } from "../../../protocol/content.ts";

// An upstream that speaks Messages too is sent what the client wrote, with its marks for the cache
// and all else that only Anthropic reads. This file keeps that beside the parsed request.

/**
 * The fields that the turn itself stands for. `fallbacks` would let a client choose models that the
 * configuration does not offer.
 */
const TURN_FIELDS = [
  ...["model", "messages", "system", "tools", "tool_choice", "stream", "max_tokens"],
  ...["stop_sequences", "temperature", "top_p", "top_k", "output_format", "mcp_servers", "thread"],
  "fallbacks",
];

/** No real request has more fields than this, and each is copied several times. */
const MAX_FIELDS = 64;

export function writtenFields(body: JsonObject): JsonObject {
  const names = Object.keys(body).slice(0, MAX_FIELDS);
  const others = names.filter((name) => !TURN_FIELDS.includes(name) && body[name] !== null);
  return Object.fromEntries(others.map((name) => [name, body[name]]));
}

/** The blocks of a `content` or a `system` that has passed its schema. A string is one block. */
export function writtenBlocks(content: unknown): JsonObject[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return Array.isArray(content) ? content.filter(isJsonObject) : [];
}

/** Engines answer with such text, and Anthropic refuses a message that has nothing else. */
export const isBlank = ({ text }: JsonObject) => typeof text === "string" && text.trim() === "";

function isUploadedImage(part: ContentPart): boolean {
  return part.type === "input_image" && looksLikeOwnFileId(part.file_id ?? "");
}

/** Remembers which blocks each part, call and output came from. */
export class WrittenBlocks extends Map<object | string, JsonObject[]> {
  /** The list that holds the latest block of the client's turn. */
  #latest: JsonObject[] = [];

  override set(key: object | string, blocks: JsonObject[]): this {
    if (blocks.length > 0) this.#latest = blocks;
    return super.set(key, blocks);
  }

  /** One part stands for all the blocks, and the others for none. It is the file, if there is one. */
  note(parts: ContentPart[], blocks: JsonObject[]): ContentPart[] {
    const kept = blocks.filter((block) => !isBlank(block));
    // An uploaded image inside a document has to be replaced, so that document is written anew.
    if (blocks[0]?.type === "document" && parts.some(isUploadedImage)) return parts;
    const holder = parts.find(({ type }) => type === "input_file") ?? parts[0];
    for (const part of parts) this.set(part, part === holder ? kept : []);
    // A message that held only Claude Code's counter is dropped, but its mark for the cache stays.
    const cache_control = parts.length === 0 ? blocks.at(-1)?.cache_control : undefined;
    if (cache_control && this.#latest.length > 0) {
      this.#latest.push({ ...this.#latest.pop(), cache_control });
    }
    return parts;
  }

  /** Adds a block of an answer. Citations that Callsign made for another model's search are left out. */
  append(part: ContentPart, block: JsonObject): void {
    const blocks = this.get(part) ?? [];
    this.set(part, blocks);
    if (isBlank(block)) return;
    const isOurs = writtenBlocks(block.citations).some((each) => each.encrypted_index === "");
    blocks.push(isOurs ? { ...block, citations: undefined } : block);
  }
}
