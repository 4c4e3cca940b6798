import type { CallSink } from "./call-reader.ts";
import { JsonCall, type JsonCallOptions } from "./json-call.ts";
import type { CallBody, Notation } from "./tagged-calls.ts";

export interface JsonCallsOptions extends JsonCallOptions {
  /** The calls may stand in a JSON list. */
  takesList?: boolean;
}

/** Calls that are JSON objects: `{"name": "f", "arguments": {…}}`. */
export function jsonNotation(options: Omit<JsonCallsOptions, "isUnannounced"> = {}): Notation {
  return {
    prefixes: [options.takesList ? "[" : "{"],
    openBody: (sink, isAnnounced) =>
      new JsonCalls(sink, { ...options, isUnannounced: !isAnnounced }),
  };
}

/** Reads one or more calls that are JSON objects, in a list or one after another. */
export class JsonCalls implements CallBody {
  isDone = false;
  readonly #sink: CallSink;
  readonly #options: JsonCallsOptions;
  #call: JsonCall | undefined;
  #isInList = false;
  #isAfterSeparator = false;

  constructor(sink: CallSink, options: JsonCallsOptions) {
    this.#sink = sink;
    this.#options = options;
  }

  get isInString(): boolean {
    return this.#call?.isInString ?? false;
  }

  write(text: string): string {
    let rest = text;
    while (rest !== "" && !this.isDone) {
      if (this.#call && !this.#call.isDone) {
        rest = this.#call.write(rest);
        this.isDone = this.#call.isText;
      } else {
        rest = this.#readBetweenCalls(rest.trimStart());
      }
    }
    return rest;
  }

  end(wasCut: boolean): void {
    if (this.isDone) return;
    this.isDone = true;
    this.#call?.end(wasCut);
    if (wasCut) return;
    if (!this.#call && !this.#options.isUnannounced) this.#sink.refuse("");
    if (this.#isInList || this.#isAfterSeparator) this.#sink.tolerate("malformed");
  }

  #readBetweenCalls(text: string): string {
    const first = text.charAt(0);
    if (first === "") return text;
    if (first === "{") {
      this.#call = new JsonCall(this.#sink, this.#options);
      this.#isAfterSeparator = false;
      return text;
    }

    if (!this.#call && first === "[" && this.#options.takesList && !this.#isInList) {
      this.#isInList = true;
    } else if (this.#call && first === "]" && this.#isInList) {
      this.isDone = true;
    } else if (this.#call && ",;}".includes(first)) {
      // Models often write one closing brace too many.
      this.#isAfterSeparator ||= first !== "}";
    } else {
      if (!this.#call && !this.#options.isUnannounced) this.#sink.refuse(text);
      this.end(false);
      return text;
    }
    return text.slice(1);
  }
}
