import { quote } from "../../protocol/errors.ts";
import type { FunctionTool } from "../../protocol/tools.ts";
import type { CallWriter } from "../../turn/backend.ts";
import { invalidReply } from "../../turn/pipeline/stage.ts";
import type { Output } from "../output.ts";

const FUNCTION_NAME = /^[\w.-]{1,128}$/;

/** What a call reader writes to. The blanks that set a call off from the text are dropped. */
export class CallOutput {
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
