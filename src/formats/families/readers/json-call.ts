import { isJsonObject, JsonNesting, type JsonObject, parseJsonObject } from "../../../base/json.ts";
import type { CallWriter } from "../../../turn/backend.ts";
import type { AnswerOutput } from "./call-reader.ts";

/** Matches the usual start of a call, up to its arguments, which can be streamed from there. */
const HEAD =
  /^\s*\{\s*(?:"type"\s*:\s*"function"\s*,\s*)?"name"\s*:\s*"([^"\\]+)"\s*,\s*"(?:arguments|parameters)"\s*:\s*(?=\{)/;
const MAX_HEAD_LENGTH = 512;

/** Matches an object whose first key no call has. It is a JSON answer, and is not held back. */
const OTHER_HEAD = /^\s*\{\s*"(?!(?:type|id|name|arguments|parameters)")[^"]*"/;

const ARGUMENTS_KEY = /"(?:arguments|parameters)"\s*:\s*(?=\{)/;

/** Streams one JSON object into a call, as the model wrote it, and closes the call after it. */
export class JsonArguments {
  readonly #writer: Pick<CallWriter, "write" | "close">;
  readonly #nesting = new JsonNesting();
  #isBlank = true;

  constructor(writer: Pick<CallWriter, "write" | "close">) {
    this.#writer = writer;
  }

  get isDone(): boolean {
    return this.#nesting.closed;
  }

  get isInString(): boolean {
    return this.#nesting.isInString;
  }

  /** Consumes text up to the end of the object, and returns the rest. */
  write(text: string): string {
    if (this.isDone) return text;
    this.#isBlank &&= text.trim() === "";
    const length = this.#nesting.take(text);
    this.#writer.write(text.slice(0, length));
    if (this.isDone) this.#writer.close();
    return text.slice(length);
  }

  /** Supplies `{}` if the model wrote no arguments, as it may for a function without parameters. */
  end(wasCut: boolean): void {
    if (this.#isBlank && !wasCut) this.write("{}");
  }
}

/** Reads one `{"name": …, "arguments": {…}}`, in whichever order its members come. */
export class JsonCall {
  readonly #output: AnswerOutput;
  readonly #isAnnounced: boolean;
  readonly #nesting = new JsonNesting();
  #held = "";
  #call: { writer: CallWriter; json: JsonArguments } | undefined;
  /** The text after the arguments. The call is refused if more arguments turn up there. */
  #tail = "";
  #isText = false;

  /**
   * `isAnnounced` is true if a tag marked the object as a call. Otherwise it is a call only if it
   * names one of the tools, and is passed on as text if not.
   */
  constructor(output: AnswerOutput, isAnnounced = true) {
    this.#output = output;
    this.#isAnnounced = isAnnounced;
  }

  get isDone(): boolean {
    return this.#nesting.closed || this.#isText;
  }

  /** Whether the reader is inside a JSON string, where a tag is part of an argument. */
  get isInString(): boolean {
    return this.#nesting.isInString && !this.#isText;
  }

  get isCall(): boolean {
    return this.#call !== undefined;
  }

  /** Consumes text up to the end of the object, and returns the rest. */
  write(text: string): string {
    const own = text.slice(0, this.#nesting.take(text));

    if (this.#call) {
      this.#tail += this.#call.json.write(own);
    } else {
      const mayBeHead = this.#held.length < MAX_HEAD_LENGTH;
      this.#held += own;
      if (mayBeHead) this.#readHead();
      if (this.#nesting.closed && !this.isCall && !this.#isText) this.#readWhole();
    }
    if (own !== "" && this.#nesting.closed) this.#close(this.#tail || "}");
    return text.slice(own.length);
  }

  /**
   * Ends the call's text. Arguments that are still incomplete are left for the pipeline to judge.
   */
  end(wasCut: boolean): void {
    if (this.isDone || (wasCut && (this.isCall || this.#isAnnounced))) return;
    if (this.isCall) this.#close(`${this.#tail}}`);
    else this.#giveUp();
  }

  #close(tail: string): void {
    if (!this.#call?.json.isDone) return;
    const members = parseJsonObject(`{"id": null ${tail}`);
    if (!members || hasUnknownMembers(members)) this.#output.refuse(this.#tail);
    this.#call.writer.close();
  }

  #readHead(): void {
    const start = this.#held.slice(0, MAX_HEAD_LENGTH);
    const [head, name = ""] = HEAD.exec(start) ?? [];
    if (head && this.#takes(name)) this.#open(name, this.#held.slice(head.length));
    else if (!this.#isAnnounced && OTHER_HEAD.test(start)) this.#giveUp();
  }

  #readWhole(): void {
    const { name, arguments: given, parameters, ...others } = parseJsonObject(this.#held) ?? {};
    const values = [given, parameters].filter((each) => each !== undefined && each !== null);
    const hasNone = this.#isAnnounced && values.length === 0;
    const text = hasNone ? "{}" : argumentsText(values[0], this.#held);
    const isPlain = values.length <= 1 && !hasUnknownMembers(others);

    if (typeof name === "string" && this.#takes(name) && isPlain && text) this.#open(name, text);
    else this.#giveUp();
  }

  #takes(name: string): boolean {
    return this.#isAnnounced || this.#output.findTool(name) !== undefined;
  }

  #open(name: string, text: string): void {
    const writer = this.#output.openCall(name);
    const json = new JsonArguments({ write: (piece) => writer.write(piece), close() {} });
    this.#call = { writer, json };
    this.#tail = json.write(text);
  }

  #giveUp(): void {
    if (this.#isAnnounced) this.#output.refuse(this.#held);
    this.#isText = true;
    this.#output.writeText(this.#held);
  }
}

/** Whether a call has unknown members beside its arguments, which may be misplaced arguments. */
function hasUnknownMembers(members: JsonObject): boolean {
  return Object.keys(members).some((key) => key !== "id" && key !== "type");
}

/**
 * Returns the text of a call's arguments. `value` is what was parsed out of `call` for them.
 * Returns undefined unless it is an object, or a string that holds one.
 */
function argumentsText(value: unknown, call: string): string | undefined {
  if (typeof value === "string") {
    const text = value.trim() || "{}";
    return parseJsonObject(text) && text;
  }
  if (!isJsonObject(value)) return undefined;

  // Use the model's own text, because parsing and serializing would round large numbers.
  for (let rest = call.slice(call.indexOf("{") + 1); rest !== ""; ) {
    // This slice runs through the first member whose value is an object or an array.
    const members = rest.slice(0, new JsonNesting().take(rest));
    const key = ARGUMENTS_KEY.exec(members);
    const original = key && members.slice(key.index + key[0].length);
    if (original && parseJsonObject(original)) return original;
    rest = rest.slice(members.length);
  }
  return undefined;
}
