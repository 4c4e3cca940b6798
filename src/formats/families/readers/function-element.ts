import { type ArgumentsWriter, type CallSink, MAX_NAME_LENGTH } from "./call-reader.ts";
import { JsonArguments } from "./json-arguments.ts";
import { TypedArguments } from "./typed-arguments.ts";

/** The tags inside of a function's element. */
export interface ParameterTags {
  /** The start of a tag that goes on with the parameter's name and ">", unless there is a `key`. */
  parameter: string;
  parameterEnd: string;
  /** The tags between a name and its value, if the name has an element of its own. */
  key?: { end: string; value: string };
  /** A value stands on lines of its own, so one line break at either end is no part of it. */
  hasLineBreaks?: boolean;
}

/** Matches a parameter's name, which may be quoted, and whether its value is marked as a string. */
const KEY = /^(?:"([^"]*)"|'([^']*)')(?:\s+string="(true|false)")?$/;

/** Matches what follows an element's name in a tag that opens it, and does not also close it. */
const OPENING_TAG_END = /^(?:\s[^<>]*)?(?<!\/)>/;

type ElementState =
  | { in: "start" | "value" | "after JSON" }
  | { in: "JSON"; json: JsonArguments }
  | { in: "key" | "before value" | "key or text" | "after value"; held: string };

/** Reads the inside of one function's element: an element for each argument, or a JSON object. */
export class FunctionElement {
  readonly #sink: CallSink;
  readonly #tags: ParameterTags;
  readonly #writer: ArgumentsWriter;
  readonly #arguments: TypedArguments;
  #state: ElementState = { in: "start" };
  /** The value's text since its last closing tag, and how many elements it left open before that. */
  #nesting = { text: "", depth: 0 };

  constructor(sink: CallSink, tags: ParameterTags, name: string) {
    this.#sink = sink;
    this.#tags = tags;
    this.#writer = sink.openCall(name);
    const parameters = sink.findTool(name)?.parameters ?? {};
    this.#arguments = new TypedArguments(this.#writer, parameters, tags.hasLineBreaks ?? false);
  }

  /** Whether no argument is in progress, so that the element can end here. */
  get canClose(): boolean {
    return this.#state.in === "start" || this.isAfterArgument;
  }

  get isAfterArgument(): boolean {
    return this.#state.in === "after value" || this.#state.in === "after JSON";
  }

  /** Whether the last closing tag may belong to an element that the value itself opened. */
  get mayBeInValue(): boolean {
    return this.#openElements() > 0;
  }

  get isInValue(): boolean {
    return this.#state.in === "value" || this.#state.in === "key or text";
  }

  get isInJsonString(): boolean {
    return this.#state.in === "JSON" && this.#state.json.isInString;
  }

  text(text: string): void {
    for (let rest = text; rest !== ""; ) rest = this.#read(rest);
  }

  tag(tag: string): void {
    const { parameter, parameterEnd, key } = this.#tags;
    const before = this.#state;
    if (before.in === "key or text" && tag !== key?.end) this.#resumeValue(parameter + before.held);
    if (before.in === "after value" && tag === parameterEnd) this.#resumeAfterCloser(before.held);

    const state = this.#state;
    if (tag === parameter && (state.in === "start" || state.in === "after value")) {
      this.#state = { in: "key", held: "" };
    } else if (tag === parameter && state.in === "value") {
      this.#sink.tolerate("markup_in_value");
      this.#state = { in: "key or text", held: "" };
    } else if (tag === parameterEnd && state.in === "value") {
      this.#state = { in: "after value", held: tag };
    } else if (tag === key?.end && (state.in === "key" || state.in === "key or text")) {
      this.#endKey(state, tag);
    } else if (tag === key?.value && state.in === "before value") {
      this.#state = { in: "value" };
    } else {
      if (state.in === "key") this.#sink.tolerate("malformed");
      this.text(tag);
    }
  }

  close(): void {
    if (this.#state.in === "after JSON") this.#writer.close();
    else this.#arguments.close();
  }

  /** Consumes text in the current state, and returns what is left for the next state. */
  #read(text: string): string {
    const state = this.#state;
    switch (state.in) {
      case "value":
        this.#writeValue(text);
        return "";
      case "key":
      case "key or text":
        return this.#readKey(state, text);
      case "after value":
        state.held += text;
        // Values are not escaped, so a closing tag followed by more text was part of the value.
        if (text.trim() !== "") this.#resumeAfterCloser(state.held);
        return "";
      case "JSON": {
        const rest = state.json.write(text);
        if (state.json.status === "whole") this.#state = { in: "after JSON" };
        return rest;
      }
      default: {
        const rest = text.trimStart();
        if (rest === "") return rest;
        if (state.in !== "start" || !rest.startsWith("{")) this.#sink.refuse(text);
        const json = new JsonArguments(this.#sink, (piece) => this.#writer.write(piece));
        this.#state = { in: "JSON", json };
        return rest;
      }
    }
  }

  #readKey(state: Extract<ElementState, { held: string }>, text: string): string {
    const end = this.#tags.key ? -1 : text.indexOf(">");
    const own = end === -1 ? text : text.slice(0, end);
    state.held += own;
    if (state.held.length > MAX_NAME_LENGTH || own.includes("\n")) this.#sink.tolerate("malformed");
    if (end === -1) return "";

    this.#endKey(state, ">");
    return text.slice(end + 1);
  }

  #endKey(state: Extract<ElementState, { held: string }>, ending: string): void {
    const written = state.held.trim();
    const [, double, single, isString] = KEY.exec(written) ?? [];
    const key = double ?? single ?? written;

    // A value that was never closed ends where another of the tool's parameters begins.
    if (state.in === "key or text" && !this.#arguments.lacks(key)) {
      this.#resumeValue(this.#tags.parameter + state.held + ending);
      return;
    }
    if (key === "" || key.includes('"') || this.#arguments.has(key)) this.#sink.refuse(written);
    this.#nesting = { text: "", depth: 0 };
    this.#arguments.begin(key, isString === undefined ? undefined : isString === "true");
    this.#state = this.#tags.key ? { in: "before value", held: "" } : { in: "value" };
  }

  /**
   * Takes a closing tag for part of the value. That is regular if the value opened an element of the
   * same name, as an XML file with `<parameter name="a">1</parameter>` does.
   */
  #resumeAfterCloser(text: string): void {
    const depth = this.#openElements() - 1;
    if (depth < 0) this.#sink.tolerate("malformed");

    this.#nesting = { text: "", depth };
    this.#state = { in: "value" };
    this.#writeValue(text);
  }

  /** Counts the open elements in the value that have the same name as a parameter's own. */
  #openElements(): number {
    const start = `<${this.#tags.parameterEnd.slice("</".length, -1)}`;
    const [, ...afterStarts] = this.#nesting.text.split(start);
    return this.#nesting.depth + afterStarts.filter((rest) => OPENING_TAG_END.test(rest)).length;
  }

  #resumeValue(text: string): void {
    this.#sink.tolerate("malformed");
    this.#state = { in: "value" };
    this.#writeValue(text);
  }

  #writeValue(text: string): void {
    this.#nesting.text += text;
    this.#arguments.write(text);
  }
}
