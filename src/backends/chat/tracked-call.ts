import { isDeepStrictEqual } from "node:util";
import { JsonNesting, type JsonObject, parseJsonObject } from "../../base/json.ts";
import type { CallWriter, ReplyWriter } from "../../turn/backend.ts";

/** One call of a Chat Completions reply, as its fragments arrive. */
export class TrackedCall {
  readonly indexes = new Set<number>();
  readonly ids = new Set<string>();
  name = "";
  extraContent: JsonObject | undefined;
  wasCumulative = false;
  #text = "";
  /**
   * The latest piece of the arguments, or undefined once a piece has not begun with the one before.
   */
  #growing: string | undefined = "";
  #isBlank = true;
  #unsent = "";
  #nesting = new JsonNesting();
  #writer: CallWriter | undefined;

  get text(): string {
    return this.#text;
  }

  get state(): "empty" | "partial" | "whole" {
    if (this.#nesting.closed) return "whole";
    return this.#isBlank ? "empty" : "partial";
  }

  get isAnnounced(): boolean {
    return this.#writer !== undefined;
  }

  /** Some engines open a call with `{}` and then send the real arguments, so `{}` is held back. */
  get holdsPlaceholder(): boolean {
    return this.#unsent === "{}" && this.#text.length === 2;
  }

  /**
   * Whether the engine seems to resend all the arguments in each piece: joined, the pieces are not
   * an object, but the last one is, and each began with the one before.
   */
  get looksCumulative(): boolean {
    return this.state === "partial" && parseJsonObject(this.#growing ?? "") !== undefined;
  }

  /** Whether `text` is these whole arguments again, however it is spaced. */
  isRepeatedBy(text: string): boolean {
    const given = parseJsonObject(text);
    return given !== undefined && isDeepStrictEqual(given, parseJsonObject(this.#text));
  }

  append(text: string): void {
    if (text === "") return;
    this.#growing =
      this.#growing !== undefined && text.startsWith(this.#growing) ? text : undefined;
    this.#text += text;
    this.#isBlank &&= text.trim() === "";
    this.#unsent += text;
    this.#nesting.feed(text);
  }

  dropPlaceholder(): void {
    this.#text = "";
    this.#unsent = "";
    this.#nesting = new JsonNesting();
  }

  /** Announces the call if need be, and sends what has arrived of its arguments. */
  send(reply: ReplyWriter): CallWriter {
    this.#writer ??= reply.openCall({ type: "function_call", name: this.name });
    if (!this.holdsPlaceholder) {
      this.#writer.write(this.#unsent);
      this.#unsent = "";
    }
    return this.#writer;
  }

  close(reply: ReplyWriter, isWhole: boolean): void {
    const writer = this.send(reply);
    writer.write(this.#unsent);
    [writer.native.callId] = this.ids;
    if (this.extraContent) writer.native.opaque = { extra_content: this.extraContent };
    if (isWhole) writer.close();
  }
}
