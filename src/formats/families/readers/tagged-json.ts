import type { CallReader, CallSink, CallSyntax } from "./call-reader.ts";
import { JsonCalls } from "./json-calls.ts";

interface TaggedJsonOptions {
  /** The tags that announce calls. The first is the usual one. */
  openers: [string, ...string[]];
  closer?: string;
  /** The calls may stand in a JSON list. */
  takesList?: boolean;
  /** The key of the function's name, if it is not "name". */
  nameKey?: string;
  /** Calls that begin the reply need no tag. */
  isOpenerOptional?: boolean;
}

/** Calls that are JSON objects after a tag: `OPENER{"name": "f", "arguments": {…}}CLOSER`. */
export function taggedJson(options: TaggedJsonOptions): CallSyntax {
  const { openers, closer, takesList, isOpenerOptional } = options;
  return {
    tags: closer ? [...openers, closer] : openers,
    openers,
    bare: { opener: openers[0], prefixes: [takesList ? "[" : "{"], isUsual: isOpenerOptional },
    openReader: (sink) => new TaggedJsonReader(sink, options),
  };
}

class TaggedJsonReader implements CallReader {
  readonly #sink: CallSink;
  readonly #options: TaggedJsonOptions;
  #calls: JsonCalls | undefined;
  #awaitsCloser = false;

  constructor(sink: CallSink, options: TaggedJsonOptions) {
    this.#sink = sink;
    this.#options = options;
    if (options.isOpenerOptional) this.#calls = new JsonCalls(sink, { isUnannounced: true });
  }

  get isOutsideMarkup(): boolean {
    return !this.#awaitsCloser && (this.#calls?.isDone ?? true);
  }

  text(text: string): void {
    this.#sink.writeText(this.#calls?.write(text) ?? text);
  }

  tag(tag: string): void {
    const { closer } = this.#options;
    if (this.#calls?.isInString || (tag === closer && !this.#awaitsCloser)) {
      this.text(tag);
      return;
    }
    // Models sometimes omit the closing tag between two calls.
    this.#calls?.end(false);
    this.#calls = tag === closer ? undefined : new JsonCalls(this.#sink, this.#options);
    this.#awaitsCloser = closer !== undefined && tag !== closer;
  }

  end(wasCut: boolean): void {
    this.#calls?.end(wasCut);
  }
}
