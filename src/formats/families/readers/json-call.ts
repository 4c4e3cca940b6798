import { type ArgumentsWriter, type CallSink, MAX_NAME_LENGTH } from "./call-reader.ts";
import { JsonArguments } from "./json-arguments.ts";
import { JsonValue, textOfString } from "./json-value.ts";

export interface JsonCallOptions {
  /** The key of the function's name, if it is not "name". */
  nameKey?: string;
  /**
   * No tag marked the object as a call. It is then a call only if it has arguments and names one of
   * the tools, and is passed on as text if not.
   */
  isUnannounced?: boolean;
}

const ARGUMENTS_KEYS = ['"arguments"', '"parameters"'];
/** Any other member may be a misplaced argument, so a call that has one is not read. */
const IGNORED_KEYS = ['"id"', '"type"', '"tool_call_id"'];

type JsonCallState =
  | { in: "start" | "after value" | "done" | "text" | "broken" }
  | { in: "key" | "colon" | "before value"; key: string }
  | { in: "name"; value: JsonValue; held: string }
  | { in: "ignored"; value: JsonValue }
  | { in: "arguments"; value: JsonArguments };

/** Reads one `{"name": …, "arguments": {…}}`, in whichever order its members come. */
export class JsonCall {
  readonly #sink: CallSink;
  readonly #nameKey: string;
  readonly #isAnnounced: boolean;
  #state: JsonCallState = { in: "start" };
  /** All the text so far, for the case that it is no call. */
  #written = "";
  #name: string | undefined;
  /** The arguments that came before the name. It is defined once any have come. */
  #arguments: string | undefined;
  #writer: ArgumentsWriter | undefined;

  constructor(sink: CallSink, { nameKey = "name", isUnannounced }: JsonCallOptions) {
    this.#sink = sink;
    this.#nameKey = `"${nameKey}"`;
    this.#isAnnounced = !isUnannounced;
  }

  get isDone(): boolean {
    return this.#state.in === "done" || this.isText;
  }

  /** Whether the object turned out to be no call, and was passed on as text. */
  get isText(): boolean {
    return this.#state.in === "text";
  }

  /** Whether the reader is inside a JSON string, where a tag is part of an argument. */
  get isInString(): boolean {
    return "value" in this.#state && this.#state.value.isInString;
  }

  /** Consumes text up to the end of the object, and returns the rest. It must begin with "{". */
  write(text: string): string {
    this.#written += text;
    let rest = text;
    while (rest !== "" && !this.isDone) rest = this.#read(rest);
    return this.isText ? "" : rest;
  }

  /** Ends the call's text. Arguments that are still incomplete are left for the pipeline to judge. */
  end(wasCut: boolean): void {
    if (this.isDone || (wasCut && (this.#writer || this.#isAnnounced))) return;
    this.#sink.tolerate("malformed");
    if (!this.#writer) this.#giveUp();
    else if (this.#state.in === "after value") this.#writer.close();
    else if (this.#state.in !== "arguments") this.#sink.refuse(this.#written);
  }

  /** Consumes text in the current state, and returns what is left for the next state. */
  #read(text: string): string {
    const state = this.#state;
    if (state.in === "broken") return "";
    if (state.in === "arguments") {
      const rest = state.value.write(text);
      if (state.value.status === "invalid") this.#giveUp();
      else if (state.value.status !== "open") this.#state = { in: "after value" };
      return rest;
    }
    if ("value" in state) {
      const length = state.value.take(text);
      if (state.value.isDone) this.#state = { in: "after value" };
      if (state.in === "name") this.#readName(state, text.slice(0, length));
      return text.slice(length);
    }

    const rest = state.in === "key" && state.key !== "" ? text : text.trimStart();
    if (rest === "") return rest;
    if (state.in === "before value") {
      this.#beginValue(state.key, rest.charAt(0));
      return rest;
    }
    this.#readCharacter(rest.charAt(0));
    return rest.slice(1);
  }

  #readCharacter(character: string): void {
    const state = this.#state;
    const isAfterValue = state.in === "after value";
    if (state.in === "start" || (isAfterValue && character === ",")) {
      this.#state = { in: "key", key: "" };
    } else if (character === "}" && (isAfterValue || (state.in === "key" && state.key === ""))) {
      this.#close();
    } else if (state.in === "colon" && character === ":") {
      this.#state = { in: "before value", key: state.key };
    } else if (state.in === "key") {
      const key = state.key + (character === "'" ? '"' : character);
      const keys = [this.#nameKey, ...ARGUMENTS_KEYS, ...IGNORED_KEYS];
      this.#state = { in: keys.includes(key) ? "colon" : "key", key };
      if (!keys.some((each) => each.startsWith(key))) this.#giveUp();
    } else {
      this.#giveUp();
    }
  }

  #beginValue(key: string, first: string): void {
    if (IGNORED_KEYS.includes(key)) {
      this.#state = { in: "ignored", value: new JsonValue(this.#sink) };
    } else if (key === this.#nameKey && `"'`.includes(first) && this.#name === undefined) {
      this.#state = { in: "name", value: new JsonValue(this.#sink), held: "" };
    } else if (key !== this.#nameKey && this.#arguments === undefined) {
      const value = new JsonArguments(this.#sink, (text) => this.#writeArguments(text));
      this.#state = { in: "arguments", value };
    } else {
      this.#giveUp();
    }
  }

  #readName(state: Extract<JsonCallState, { in: "name" }>, text: string): void {
    state.held += text;
    const isTooLong = state.held.length > MAX_NAME_LENGTH;
    if (!state.value.isDone && !isTooLong) return;

    const name = isTooLong ? undefined : textOfString(state.held);
    const isOffered = name !== undefined && this.#sink.findTool(name) !== undefined;
    if (!isOffered) this.#sink.tolerate("malformed");
    if (name !== undefined && (isOffered || this.#isAnnounced)) this.#name = name;
    else this.#giveUp();
  }

  #writeArguments(text: string): void {
    this.#arguments ??= "";
    if (this.#name === undefined) {
      this.#arguments += text;
    } else {
      this.#writer ??= this.#sink.openCall(this.#name);
      this.#writer.write(text);
    }
  }

  #close(): void {
    if (this.#name === undefined || (this.#arguments === undefined && !this.#isAnnounced)) {
      this.#giveUp();
      return;
    }
    if (this.#arguments === undefined) this.#sink.tolerate("no_arguments");
    if (!this.#writer) this.#writeArguments(this.#arguments ?? "{}");
    this.#writer?.close();
    this.#state = { in: "done" };
  }

  #giveUp(): void {
    if (this.#name !== undefined) this.#sink.tolerate("broken_json");
    if (this.#writer) {
      // The call is refused at its end, unless the token limit cuts it and leaves it incomplete.
      this.#state = { in: "broken" };
      return;
    }
    if (this.#isAnnounced) this.#sink.refuse(this.#written);
    this.#state = { in: "text" };
    this.#sink.writeText(this.#written);
  }
}
