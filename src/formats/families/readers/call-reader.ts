import { quote } from "../../../protocol/errors.ts";
import type { FunctionTool } from "../../../protocol/tools.ts";
import type { CallWriter } from "../../../turn/backend.ts";
import { invalidReply } from "../../../turn/pipeline/stage.ts";
import type { Output } from "../../output.ts";

/** A way of writing tool calls. Each reader in this folder makes one from a family's tags. */
export interface CallSyntax {
  /** The strings that reach the reader as tags. Everything else reaches it as text. */
  tags: string[];
  openReader(output: AnswerOutput): CallReader;
}

/** Splits the part of one reply that follows the reasoning into text and calls, as it streams. */
export interface CallReader {
  text(text: string): void;
  /** `isMarker` is true if the tag came as a control token, and false if it came as text. */
  tag(tag: string, isMarker: boolean): void;
  /** `wasCut` is true if the token limit ended the reply. */
  end(wasCut: boolean): void;
}

const FUNCTION_NAME = /^[\w.-]{1,128}$/;

/** What a call reader writes to. The blanks that set a call off from the text are dropped. */
export class AnswerOutput {
  readonly #output: Output;
  readonly #tools: FunctionTool[];
  #blanks = "";
  #isAfterCall = false;

  constructor(output: Output, tools: FunctionTool[]) {
    this.#output = output;
    this.#tools = tools;
  }

  findTool(name: string): FunctionTool | undefined {
    return this.#tools.find((tool) => tool.name === name);
  }

  say(given: string): void {
    const text = this.#isAfterCall ? given.trimStart() : given;
    const words = text.trimEnd();
    if (words !== "") {
      this.#output.say(this.#blanks + words);
      this.#blanks = "";
      this.#isAfterCall = false;
    }
    this.#blanks += text.slice(words.length);
  }

  openCall(name: string): CallWriter {
    if (!FUNCTION_NAME.test(name) && !this.findTool(name)) this.refuse(name);
    this.#blanks = "";
    this.#isAfterCall = true;
    return this.#output.openCall(name);
  }

  /** Fails the reply over something that was announced as a call, and is none. */
  refuse(text: string): never {
    throw invalidReply(`wrote a call that cannot be read, ${quote(text.trim())}`);
  }

  end(): void {
    this.#output.say(this.#blanks);
  }
}
