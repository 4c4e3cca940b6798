import { quote } from "../../../protocol/errors.ts";
import type { FunctionTool } from "../../../protocol/tools.ts";
import type { CallWriter } from "../../../turn/backend.ts";
import { invalidReply } from "../../../turn/invalid-reply.ts";
import type { Output } from "../../output.ts";

/** A way of writing tool calls. Each reader in this folder makes one from a family's tags. */
export interface CallSyntax {
  /** The strings that reach the reader as tags. Everything else reaches it as text. */
  tags: string[];
  /** The strings at which a call can begin, anywhere in a text. */
  openers: string[];
  /** How a text begins if it is a call that lacks its opening tag. */
  bare?: BareStart;
  openReader(sink: CallSink): CallReader;
}

export interface BareStart {
  /** The tag that is missing. The reader is given it before the text. */
  opener: string;
  /** The text begins with one of these. */
  prefixes?: string[];
  /** The text begins with a tool's name and then one of these. */
  afterName?: string[];
  /** The family's models write their calls without the tag on purpose. */
  isUsual?: boolean;
}

/** Splits the part of one reply that follows the reasoning into text and calls, as it streams. */
export interface CallReader {
  /** Whether every call so far has ended, together with the markup around it. */
  readonly isOutsideMarkup: boolean;
  text(text: string): void;
  /** `isMarker` is true if the tag came as a control token, and false if it came as text. */
  tag(tag: string, isMarker: boolean): void;
  /** `wasCut` is true if the token limit ended the reply. */
  end(wasCut: boolean): void;
}

/**
 * A departure from a syntax that a reader can read past.
 * - `malformed`: something is missing or out of place, such as a closing bracket.
 * - `broken_json`: a JSON call has an unknown member, or holds what JSON cannot, such as prose.
 * - `no_arguments`: a JSON call has only a name.
 * - `markup_in_value`: an unescaped value holds tags, so it is not certain where it ends.
 */
export type Irregularity = "malformed" | "broken_json" | "no_arguments" | "markup_in_value";

export type ArgumentsWriter = Pick<CallWriter, "write" | "close">;

/** Receives the text and the calls that a reader finds. */
export interface CallSink {
  /** Whether arguments that were encoded twice are passed on as they were written. */
  readonly keepsEncoding: boolean;
  findTool(name: string): FunctionTool | undefined;
  writeText(text: string): void;
  openCall(name: string): ArgumentsWriter;
  /** Throws, because text that the model marked as a call cannot be parsed as one. */
  refuse(text: string): never;
  /** Returns if the reader may go on in spite of the irregularity, and throws if not. */
  tolerate(irregularity: Irregularity): void;
}

/** No name of a function or a parameter is longer, even with the markup around it. */
export const MAX_NAME_LENGTH = 256;

const FUNCTION_NAME = /^[\w.-]{1,128}$/;

/** The sink of a token-level reply. It drops the whitespace around calls. */
export class AnswerOutput implements CallSink {
  readonly keepsEncoding = false;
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

  /** The family is known here, and so is the reason why the reply ended, so the reader goes on. */
  tolerate(): void {}

  end(): void {
    this.#output.writeText(this.#whitespace);
  }
}
