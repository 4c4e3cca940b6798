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
const CALL_FIELDS = ["index", "id", "type", "function", "extra_content"];

/**
 * Keeps the fields of a reply that are the engine's own, such as llama.cpp's `timings`, for a client
 * of Chat Completions. The lists in a stream's deltas add up. Of any other field, the last value counts.
 */
export class EngineFieldCollector {
  readonly #completion = new Map<string, unknown>();
  readonly #choice = new Map<string, unknown>();
  readonly #message = new Map<string, unknown>();
  readonly #usage = new Map<string, unknown>();
  readonly #calls = new Map<unknown, JsonObject>();
  /** The id of the latest call that had one. Only a call's first fragment does. */
  #callId: unknown;

  add(chunk: JsonObject): void {
    const choice: unknown = Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
    collect(this.#completion, chunk, COMPLETION_FIELDS);
    collect(this.#usage, chunk.usage, []);
    if (!isJsonObject(choice)) return;
    collect(this.#choice, choice, CHOICE_FIELDS);
    const message = choice.delta ?? choice.message;
    collect(this.#message, message, MESSAGE_FIELDS, true);
    if (!isJsonObject(message) || !Array.isArray(message.tool_calls)) return;

    for (const fragment of message.tool_calls.filter(isJsonObject)) {
      this.#callId = fragment.id || this.#callId;
      const own = Object.entries(fragment).filter(([name]) => !CALL_FIELDS.includes(name));
      if (own.length === 0) continue;
      this.#calls.set(this.#callId, {
        ...this.#calls.get(this.#callId),
        ...Object.fromEntries(own),
      });
    }
  }

  /** `details` are the reply's `reasoning_details`, with their pieces merged. */
  fields(details: JsonObject[]): EngineReplyFields {
    if (details.length > 0) this.#message.set("reasoning_details", details);
    return {
      completion: Object.fromEntries(this.#completion),
      choice: Object.fromEntries(this.#choice),
      message: Object.fromEntries(this.#message),
      usage: Object.fromEntries(this.#usage),
      calls: this.#calls,
    };
  }
}

function collect(
  fields: Map<string, unknown>,
  object: unknown,
  known: string[],
  addsLists = false,
): void {
  if (!isJsonObject(object)) return;
  for (const name in object) {
    if (known.includes(name)) continue;
    const [earlier, value] = [fields.get(name), object[name]];
    if (addsLists && Array.isArray(earlier) && Array.isArray(value)) {
      for (const each of value) earlier.push(each);
    } else fields.set(name, value ?? earlier ?? null);
  }
}
