import {
  type ArgumentsWriter,
  type BareStart,
  type CallReader,
  type CallSink,
  type CallSyntax,
  MAX_NAME_LENGTH,
} from "./call-reader.ts";
import { JsonArguments } from "./json-arguments.ts";
import { JsonCalls } from "./json-calls.ts";

interface NamedJsonOptions {
  /** The tags of the block that holds all the calls of a reply. */
  block?: { opener?: string; closer: string };
  /** The tags of one call. */
  call: string;
  callEnd?: string;
  /** The tags that stand between `call` and the arguments. */
  headerTags: string[];
  /**
   * Matches all that stands between `call` and the arguments, and captures the name. It sees no
   * whitespace but one space between two words.
   */
  header: RegExp;
  /** The most words that a header has with whitespace between them. The default is one. */
  headerWords?: number;
  /** The text between the arguments and `callEnd`, less blanks. */
  footer?: string;
  /** `call` may also be followed by a JSON list: `[{"name": "f", "arguments": {…}}, …]`. */
  takesList?: boolean;
  bare?: Omit<BareStart, "opener">;
}

/** Calls that are a header with the function's name, and then JSON: `CALL f ARGUMENTS {…} END`. */
export function namedJson(options: NamedJsonOptions): CallSyntax {
  const { block, call, callEnd, headerTags, bare } = options;
  return {
    tags: [block?.opener, block?.closer, call, callEnd, ...headerTags].flatMap((tag) => tag ?? []),
    openers: block?.opener ? [block.opener, call] : [call],
    bare: bare && { ...bare, opener: call },
    openReader: (sink) => new NamedJsonReader(sink, options),
  };
}

const BETWEEN_WORDS = /(?<=\w)\s+(?=\w)/;
/** Matches a character that no header has outside of its tags. */
const PROSE = /[^\s\w.:=`<|>-]/;

type NamedJsonState =
  | { in: "text" | "empty block" | "block" }
  | { in: "header"; held: string; hasTag: boolean }
  | { in: "list"; json: JsonCalls }
  | { in: "arguments"; json: JsonArguments; writer: ArgumentsWriter }
  | { in: "footer"; held: string; writer: ArgumentsWriter };

class NamedJsonReader implements CallReader {
  readonly #sink: CallSink;
  readonly #options: NamedJsonOptions;
  #state: NamedJsonState = { in: "text" };

  constructor(sink: CallSink, options: NamedJsonOptions) {
    this.#sink = sink;
    this.#options = options;
  }

  get isOutsideMarkup(): boolean {
    return this.#state.in === "text";
  }

  text(text: string): void {
    for (let rest = text; rest !== ""; ) rest = this.#read(rest);
  }

  tag(tag: string): void {
    const { block, call, callEnd, headerTags } = this.#options;
    const state = this.#state;
    const isStray = state.in === "text" && tag !== call && tag !== block?.opener;

    if (state.in === "header" && headerTags.includes(tag)) {
      state.held += tag;
      state.hasTag = true;
    } else if (isStray || headerTags.includes(tag) || ("json" in state && state.json.isInString)) {
      this.text(tag);
    } else if (tag === call) {
      if (state.in !== "empty block") this.#endCall(false);
      this.#state = { in: "header", held: "", hasTag: false };
    } else {
      this.#endCall(tag === callEnd);
      if (tag === block?.opener) this.#state = { in: "empty block" };
      else this.#state = { in: block && tag === callEnd ? "block" : "text" };
    }
  }

  end(wasCut: boolean): void {
    if (!wasCut) this.#endCall(false);
    else if (this.#state.in === "list") this.#state.json.end(true);
  }

  /** Consumes text in the current state, and returns what is left for the next state. */
  #read(text: string): string {
    const state = this.#state;
    switch (state.in) {
      case "text":
      case "block":
        this.#sink.writeText(text);
        return "";
      case "empty block":
        return text.trim() === "" ? "" : this.#sink.refuse(text);
      case "header":
        return this.#readHeader(state, text);
      case "list": {
        const rest = state.json.write(text);
        if (state.json.isDone) this.#state = { in: "text" };
        return rest;
      }
      case "arguments":
        return this.#readArguments(state, text);
      case "footer":
        return this.#readFooter(state, text);
    }
  }

  #readHeader(state: Extract<NamedJsonState, { in: "header" }>, given: string): string {
    const text = state.held === "" ? given.trimStart() : given;
    if (state.held === "" && this.#options.takesList && /^[[{]/.test(text)) {
      this.#state = { in: "list", json: new JsonCalls(this.#sink, { takesList: true }) };
      return text;
    }

    const end = text.search(/[{"]/);
    const own = end === -1 ? text : text.slice(0, end);
    state.held += own;
    const isTooLong =
      state.held.length > MAX_NAME_LENGTH ||
      state.held.split(BETWEEN_WORDS).length > (this.#options.headerWords ?? 1);
    if (isTooLong || PROSE.test(own)) this.#sink.tolerate("malformed");
    if (end === -1) return "";

    const writer = this.#openCall(state.held);
    const json = new JsonArguments(this.#sink, (piece) => writer.write(piece));
    this.#state = { in: "arguments", json, writer };
    return text.slice(end);
  }

  #readArguments({ json, writer }: Extract<NamedJsonState, { in: "arguments" }>, text: string) {
    const rest = json.write(text);
    if (json.status === "open") return rest;
    if (json.status !== "whole") this.#sink.refuse(text);

    if (!this.#options.callEnd) writer.close();
    this.#state = { in: "footer", held: "", writer };
    return rest;
  }

  #readFooter(state: Extract<NamedJsonState, { in: "footer" }>, text: string): string {
    // Models often write one closing brace too many.
    const rest = text.replace(/^[\s}]+/, "");
    if (rest === "") return rest;
    if (!this.#options.callEnd) {
      this.#state = { in: "text" };
      return rest;
    }
    state.held += rest.charAt(0);
    if (!this.#options.footer?.startsWith(state.held)) this.#sink.refuse(rest);
    return rest.slice(1);
  }

  /** Ends the call in progress, if any. `isClosed` is true if its own closing tag has come. */
  #endCall(isClosed: boolean): void {
    const state = this.#state;
    if (state.in === "empty block") this.#sink.refuse("");
    if (state.in === "list") state.json.end(false);
    if (state.in === "arguments") this.#sink.tolerate("malformed");

    if (state.in === "header") {
      if (!state.hasTag) this.#sink.refuse(state.held);
      if (!isClosed) this.#sink.tolerate("malformed");
      // Models may write no arguments for a function that has no parameters.
      const writer = this.#openCall(state.held);
      writer.write("{}");
      writer.close();
    } else if (state.in === "footer" && this.#options.callEnd) {
      if (!isClosed) this.#sink.tolerate("malformed");
      state.writer.close();
    }
  }

  #openCall(header: string): ArgumentsWriter {
    const words = header.split(BETWEEN_WORDS).map((word) => word.replace(/\s+/g, ""));
    const name = this.#options.header.exec(words.join(" "))?.[1];
    return name ? this.#sink.openCall(name) : this.#sink.refuse(header);
  }
}
