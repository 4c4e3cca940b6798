import { isJsonObject, type JsonObject } from "../../base/json.ts";
import type { EngineReplyFields } from "../../turn/backend.ts";

// The fields that the run reads or replaces, at each level of a reply. `obfuscation` and `p` pad
// the chunks of OpenAI and of Cloudflare.
const COMPLETION_FIELDS = [
  ...["id", "object", "created", "model", "choices", "usage", "service_tier"],
  ...["obfuscation", "p"],
];
const CHOICE_FIELDS = ["index", "delta", "message", "text", "logprobs", "finish_reason", "usage"];
const MESSAGE_FIELDS = [
  ...["role", "content", "refusal", "annotations", "tool_calls", "function_call"],
  ...["reasoning", "reasoning_content", "reasoning_details"],
];

/**
 * Keeps the fields of a reply that are the engine's own, such as llama.cpp's `timings`, for a client
 * of Chat Completions. Where several chunks have a field, the last one counts.
 */
export class EngineFieldCollector {
  readonly #completion = new Map<string, unknown>();
  readonly #choice = new Map<string, unknown>();
  readonly #message = new Map<string, unknown>();
  readonly #usage = new Map<string, unknown>();

  add(chunk: JsonObject): void {
    const choice: unknown = Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
    collect(this.#completion, chunk, COMPLETION_FIELDS);
    collect(this.#usage, chunk.usage, []);
    if (!isJsonObject(choice)) return;
    collect(this.#choice, choice, CHOICE_FIELDS);
    collect(this.#message, choice.delta ?? choice.message, MESSAGE_FIELDS);
  }

  /** `details` are the reply's `reasoning_details`, with their pieces merged. */
  fields(details: JsonObject[]): EngineReplyFields {
    if (details.length > 0) this.#message.set("reasoning_details", details);
    return {
      completion: Object.fromEntries(this.#completion),
      choice: Object.fromEntries(this.#choice),
      message: Object.fromEntries(this.#message),
      usage: Object.fromEntries(this.#usage),
    };
  }
}

function collect(fields: Map<string, unknown>, object: unknown, known: string[]): void {
  if (!isJsonObject(object)) return;
  for (const name in object) {
    if (known.includes(name)) continue;
    fields.set(name, object[name] ?? fields.get(name) ?? null);
  }
}
