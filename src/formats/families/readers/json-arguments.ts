import { parseJson } from "../../../base/json.ts";
import type { CallSink } from "./call-reader.ts";
import { JsonValue } from "./json-value.ts";

/**
 * Reads a call's arguments in JSON. An object is streamed as the model wrote it, because parsing
 * and serializing would round large numbers. A string that holds an object is read whole.
 */
export class JsonArguments {
  /** `absent` stands for `null` or a blank string. */
  status: "open" | "whole" | "absent" | "invalid" = "open";
  readonly #sink: CallSink;
  readonly #emit: (text: string) => void;
  readonly #value: JsonValue;
  #first = "";
  #held = "";

  constructor(sink: CallSink, emit: (text: string) => void) {
    this.#sink = sink;
    this.#emit = emit;
    this.#value = new JsonValue(sink);
  }

  get isInString(): boolean {
    return this.#value.isInString;
  }

  /** Consumes text up to the end of the arguments, and returns the rest. It takes no blank start. */
  write(text: string): string {
    this.#first ||= text.charAt(0);
    if (!'{"n'.includes(this.#first)) {
      this.status = "invalid";
      return text;
    }

    const own = text.slice(0, this.#value.take(text));
    if (this.#first === "{") this.#emit(own);
    else this.#held += own;
    if (this.#value.isDone) this.status = this.#first === "{" ? "whole" : this.#readEncoded();
    return text.slice(own.length);
  }

  #readEncoded(): JsonArguments["status"] {
    const value = parseJson(this.#held);
    if (value === null) return "absent";
    if (typeof value !== "string") return "invalid";
    const text = value.trim();
    if (text === "") return "absent";

    const object = new JsonValue(this.#sink);
    const isObject = text.startsWith("{") && object.take(text) === text.length && object.isDone;
    if (!isObject) return "invalid";
    this.#emit(this.#sink.keepsEncoding ? this.#held : text);
    return "whole";
  }
}
