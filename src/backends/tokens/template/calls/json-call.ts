import { isJsonObject, JsonNesting, parseJsonObject } from "../../../../protocol/json.ts";
import type { CallWriter } from "../../../../turn/backend.ts";
import type { CallOutput } from "./call-output.ts";

/** How models usually begin a call. After this much, its arguments can be streamed. */
const HEAD =
  /^\s*\{\s*(?:"type"\s*:\s*"function"\s*,\s*)?"name"\s*:\s*"([^"\\]+)"\s*,\s*"(?:arguments|parameters)"\s*:\s*(?=\{)/;
const MAX_HEAD_LENGTH = 512;

const ARGUMENTS_KEY = /"(?:arguments|parameters)"\s*:\s*(?=\{)/;

/** Streams one JSON object into a call, as the model wrote it, and closes the call after it. */
export class JsonArguments {
  readonly #writer: CallWriter;
  readonly #nesting = new JsonNesting();

  constructor(writer: CallWriter) {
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
    const length = this.#nesting.take(text);
    this.#writer.write(text.slice(0, length));
    if (this.isDone) this.#writer.close();
    return text.slice(length);
  }
}

/** Reads one `{"name": …, "arguments": {…}}`, in whichever order its members come. */
export class JsonCall {
  readonly #output: CallOutput;
  readonly #isAnnounced: boolean;
  readonly #nesting = new JsonNesting();
  #held = "";
  #arguments: JsonArguments | undefined;

  /** Unless a tag has announced it, the object is a call only if it names a tool, and else text. */
  constructor(output: CallOutput, isAnnounced = true) {
    this.#output = output;
    this.#isAnnounced = isAnnounced;
  }

  get isDone(): boolean {
    return this.#nesting.closed;
  }

  /** A tag inside a string is part of an argument. */
  get isInString(): boolean {
    return this.#nesting.isInString;
  }

  get isCall(): boolean {
    return this.#arguments !== undefined;
  }

  /** Returns what follows the object. */
  write(text: string): string {
    const own = text.slice(0, this.#nesting.take(text));

    if (this.#arguments) {
      this.#arguments.write(own);
    } else {
      const mayBeHead = this.#held.length < MAX_HEAD_LENGTH;
      this.#held += own;
      const [head, name = ""] = (mayBeHead && HEAD.exec(this.#held)) || [];
      if (head && this.#takes(name)) this.#open(name, this.#held.slice(head.length));
      else if (this.isDone) this.#readWhole();
    }
    return text.slice(own.length);
  }

  /** The call's text has ended. Arguments that are not whole by now are for the run loop to judge. */
  end(wasCut: boolean): void {
    if (this.isDone || this.#arguments || (wasCut && this.#isAnnounced)) return;
    this.#giveUp();
  }

  #readWhole(): void {
    const { name, arguments: given, parameters } = parseJsonObject(this.#held) ?? {};
    const value = given ?? parameters;
    const isCall = typeof name === "string" && this.#takes(name) && (this.#isAnnounced || value);
    if (!isCall) {
      this.#giveUp();
      return;
    }

    // The model's own spelling keeps numbers exact that JavaScript would round.
    const key = isJsonObject(value) && ARGUMENTS_KEY.exec(this.#held);
    if (key) this.#open(name, this.#held.slice(key.index + key[0].length));
    else this.#open(name, typeof value === "string" ? value || "{}" : JSON.stringify(value ?? {}));
  }

  #takes(name: string): boolean {
    return this.#isAnnounced || this.#output.findTool(name) !== undefined;
  }

  #open(name: string, text: string): void {
    this.#arguments = new JsonArguments(this.#output.openCall(name));
    this.#arguments.write(text);
  }

  #giveUp(): void {
    if (this.#isAnnounced) this.#output.refuse(this.#held);
    this.#output.say(this.#held);
  }
}
