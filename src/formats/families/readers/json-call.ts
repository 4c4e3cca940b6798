import { isJsonObject, JsonNesting, type JsonObject, parseJsonObject } from "../../../base/json.ts";
import type { CallWriter } from "../../../turn/backend.ts";
import type { AnswerOutput } from "./call-reader.ts";

/** How models usually begin a call. After this much, its arguments can be streamed. */
const HEAD =
  /^\s*\{\s*(?:"type"\s*:\s*"function"\s*,\s*)?"name"\s*:\s*"([^"\\]+)"\s*,\s*"(?:arguments|parameters)"\s*:\s*(?=\{)/;
const MAX_HEAD_LENGTH = 512;

/** An object that begins with another key is an answer in JSON, and need not be held back. */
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

  /** Returns what follows the object. */
  write(text: string): string {
    if (this.isDone) return text;
    this.#isBlank &&= text.trim() === "";
    const length = this.#nesting.take(text);
    this.#writer.write(text.slice(0, length));
    if (this.isDone) this.#writer.close();
    return text.slice(length);
  }

  /** A model may write nothing at all for a function without parameters. */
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
  /** What follows the arguments. The call is whole only if no argument has strayed there. */
  #tail = "";
  #isText = false;

  /** Unless a tag has announced it, the object is a call only if it names a tool, and else text. */
  constructor(output: AnswerOutput, isAnnounced = true) {
    this.#output = output;
    this.#isAnnounced = isAnnounced;
  }

  get isDone(): boolean {
    return this.#nesting.closed || this.#isText;
  }

  /** A tag inside a string is part of an argument. */
  get isInString(): boolean {
    return this.#nesting.isInString && !this.#isText;
  }

  get isCall(): boolean {
    return this.#call !== undefined;
  }

  /** Returns what follows the object. */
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

  /** The call's text has ended. Arguments that are not whole by now are for the run loop to judge. */
  end(wasCut: boolean): void {
    if (this.isDone || (wasCut && (this.isCall || this.#isAnnounced))) return;
    if (this.isCall) this.#close(`${this.#tail}}`);
    else this.#giveUp();
  }

  #close(tail: string): void {
    if (!this.#call?.json.isDone) return;
    const members = parseJsonObject(`{"id": null ${tail}`);
    if (!members || hasStrays(members)) this.#output.refuse(this.#tail);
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
    const text = hasNone ? "{}" : spellArguments(values[0], this.#held);
    const isPlain = values.length <= 1 && !hasStrays(others);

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
    this.#output.say(this.#held);
  }
}

/** Whether these members, which stand beside a call's arguments, hold what may be more of them. */
function hasStrays(members: JsonObject): boolean {
  return Object.keys(members).some((key) => key !== "id" && key !== "type");
}

/** Undefined unless `value`, which was parsed out of `call`, is an object or the text of one. */
function spellArguments(value: unknown, call: string): string | undefined {
  if (typeof value === "string") {
    const text = value.trim() || "{}";
    return parseJsonObject(text) && text;
  }
  if (!isJsonObject(value)) return undefined;

  // The model's own spelling keeps numbers exact that JavaScript would round.
  for (let rest = call.slice(call.indexOf("{") + 1); rest !== ""; ) {
    // These members end with the first whose value is an object or a list.
    const members = rest.slice(0, new JsonNesting().take(rest));
    const key = ARGUMENTS_KEY.exec(members);
    const spelling = key && members.slice(key.index + key[0].length);
    if (spelling && parseJsonObject(spelling)) return spelling;
    rest = rest.slice(members.length);
  }
  return undefined;
}
