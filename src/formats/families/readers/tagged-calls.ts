import type { BareStart, CallReader, CallSink, CallSyntax } from "./call-reader.ts";

/** Reads the calls that follow an opening tag, in some notation. */
export interface CallBody {
  readonly isDone: boolean;
  /** Whether the reader is inside a string, where a tag is part of an argument. */
  readonly isInString: boolean;
  /** Consumes text up to the end of the calls, and returns the rest. `isQuote` marks that tag. */
  write(text: string, isQuote?: boolean): string;
  end(wasCut: boolean): void;
}

/** A way of writing the calls that stand between two tags, such as JSON or Python. */
export interface Notation {
  /** What the calls may begin with. */
  prefixes: BareStart["prefixes"];
  /** The tag that begins and ends a string, if the notation has one. */
  quote?: string;
  /**
   * `isAnnounced` is false if no tag came before. The text is then a call only if it names one of
   * the tools, and is passed on as text if not.
   */
  openBody(sink: CallSink, isAnnounced: boolean): CallBody;
}

interface TaggedCallsOptions {
  /** The tags that announce calls. The first is the usual one. */
  openers: [string, ...string[]];
  closer?: string;
  notation: Notation;
  /** Calls that begin the reply need no tag. */
  isOpenerOptional?: boolean;
  /** The tags announce nothing: text may stand between them, and calls may follow them. */
  mayEncloseText?: boolean;
}

/** Calls that follow a tag, as in `OPENER{"name": "f", "arguments": {…}}CLOSER`. */
export function taggedCalls(options: TaggedCallsOptions): CallSyntax {
  const { openers, closer, notation, isOpenerOptional } = options;
  return {
    tags: [...openers, closer, notation.quote].flatMap((tag) => tag ?? []),
    openers,
    bare: { opener: openers[0], prefixes: notation.prefixes, isUsual: isOpenerOptional },
    openReader: (sink) => new TaggedCallsReader(sink, options),
  };
}

class TaggedCallsReader implements CallReader {
  readonly #sink: CallSink;
  readonly #options: TaggedCallsOptions;
  #body: CallBody | undefined;
  #awaitsCloser = false;

  constructor(sink: CallSink, options: TaggedCallsOptions) {
    this.#sink = sink;
    this.#options = options;
    if (options.isOpenerOptional) this.#body = options.notation.openBody(sink, false);
  }

  get isOutsideMarkup(): boolean {
    return !this.#awaitsCloser && (this.#body?.isDone ?? true);
  }

  text(text: string, isQuote = false): void {
    this.#sink.writeText(this.#body?.write(text, isQuote) ?? text);
  }

  tag(tag: string): void {
    const { closer, notation, mayEncloseText } = this.#options;
    const isQuote = tag === notation.quote;
    const isStray = tag === closer && !this.#awaitsCloser && !mayEncloseText;
    if (isQuote || isStray || this.#body?.isInString) {
      this.text(tag, isQuote);
      return;
    }
    // Models sometimes omit the closing tag between two calls.
    this.#body?.end(false);
    this.#awaitsCloser = closer !== undefined && tag !== closer;
    const mayCall = tag !== closer || mayEncloseText;
    this.#body = mayCall ? notation.openBody(this.#sink, !mayEncloseText) : undefined;
  }

  end(wasCut: boolean): void {
    if (this.#options.mayEncloseText && this.#awaitsCloser && !this.#body?.isDone) {
      this.#sink.tolerate("malformed");
    }
    this.#body?.end(wasCut);
  }
}
