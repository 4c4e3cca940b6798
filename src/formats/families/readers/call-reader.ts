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

/** Receives the text and calls that a reader finds. It drops the whitespace around calls. */
export class AnswerOutput {
  readonly #output: Output;
  readonly #tools: FunctionTool[];
  #whitespace = "";
  #isAfterCall = false;

  constructor(output: Output, tools: FunctionTool[]) {
    this.#output = output;
    this.#tools = tools;
  }

  findTool(name: string): FunctionTool | undefined {
    return this.#tools.find((tool) => tool.name === name);
  }

  writeText(given: string): void {
    const text = this.#isAfterCall ? given.trimStart() : given;
    const words = text.trimEnd();
    if (words !== "") {
      this.#output.writeText(this.#whitespace + words);
      this.#whitespace = "";
      this.#isAfterCall = false;
    }
    this.#whitespace += text.slice(words.length);
  }

  openCall(name: string): CallWriter {
    if (!FUNCTION_NAME.test(name) && !this.findTool(name)) this.refuse(name);
    this.#whitespace = "";
    this.#isAfterCall = true;
    return this.#output.openCall(name);
  }

  /** Fails the reply, because text that the model marked as a call cannot be parsed as one. */
  refuse(text: string): never {
    throw invalidReply(`wrote a call that cannot be read, ${quote(text.trim())}`);
  }

  end(): void {
    this.#output.writeText(this.#whitespace);
  }
}
