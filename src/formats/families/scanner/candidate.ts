import { isJsonObject, parseJsonObject } from "../../../base/json.ts";
import type { FunctionTool } from "../../../protocol/tools.ts";
import type { LeakedCall, ScanOptions } from "../../../turn/pipeline/call-scanner.ts";
import { TagFinder } from "../../tag-finder.ts";
import type {
  ArgumentsWriter,
  CallReader,
  CallSink,
  CallSyntax,
  Irregularity,
} from "../readers/call-reader.ts";

export interface FamilySyntax {
  family: string;
  syntax: CallSyntax;
}

/** Unwinds a reader. There is only one, because a stack trace for each false start is costly. */
const NO_CALL = new Error("The text is not a call.");

/**
 * An attempt to read all of a text, from one place on, as calls in one syntax. It is the sink of
 * that syntax's reader, and fails at anything but whole calls to offered tools and whitespace.
 */
export class Candidate implements CallSink {
  readonly keepsEncoding = true;
  readonly source: FamilySyntax;
  /** Where it begins in the text. */
  readonly start: number;
  /** `uncertain` means that it failed inside of a value, which all the rest may belong to. */
  status: "reading" | "failed" | "uncertain" = "reading";
  readonly #options: ScanOptions;
  readonly #reader: CallReader;
  readonly #finder: TagFinder;
  readonly #isBare: boolean;
  readonly #calls: LeakedCall[] = [];
  #isInCall = false;
  #endsWithTag = false;
  #lacksArguments = false;

  /** `missingOpener` is the tag that the text would begin with, if it begins without one. */
  constructor(source: FamilySyntax, start: number, options: ScanOptions, missingOpener?: string) {
    this.source = source;
    this.start = start;
    this.#options = options;
    this.#isBare = missingOpener !== undefined;
    this.#reader = source.syntax.openReader(this);
    this.#finder = new TagFinder(source.syntax.tags, {
      text: (text) => {
        this.#endsWithTag &&= text.trim() === "";
        this.#reader.text(text);
      },
      tag: (tag) => {
        this.#endsWithTag = true;
        this.#reader.tag(tag, false);
      },
    });
    if (missingOpener) this.#reader.tag(missingOpener, false);
  }

  /** Whether it has read calls and all of their closing tags. */
  get isComplete(): boolean {
    return this.status === "reading" && this.#calls.length > 0 && this.#reader.isOutsideMarkup;
  }

  write(text: string): void {
    this.#attempt(() => this.#finder.write(text));
  }

  /** Ends the text, and returns its calls, or none unless they are all whole. */
  end(): LeakedCall[] {
    this.#attempt(() => {
      this.#finder.flush();
      this.#reader.end(false);
    });
    if (this.status !== "reading" || this.#isInCall) return [];
    if (!this.#isBare || this.#endsWithTag) return this.#calls;

    // Without any marker, an object that only has a tool's name is as likely to be an answer.
    return this.#options.takesBareCalls && !this.#lacksArguments ? this.#calls : [];
  }

  findTool(name: string): FunctionTool | undefined {
    return this.#options.findTool(name);
  }

  writeText(text: string): void {
    if (text.trim() !== "") this.refuse();
  }

  openCall(name: string): ArgumentsWriter {
    const tool = this.findTool(name);
    if (!tool || this.#isInCall) this.refuse();

    const call = { name, arguments: "" };
    this.#calls.push(call);
    this.#isInCall = true;
    return {
      write(text) {
        call.arguments += text;
      },
      close: () => {
        if (repeatsDefinition(call, tool)) this.refuse();
        this.#isInCall = false;
      },
    };
  }

  refuse(): never {
    throw NO_CALL;
  }

  tolerate(irregularity: Irregularity): void {
    if (irregularity === "markup_in_value") this.status = "uncertain";
    if (irregularity === "no_arguments") this.#lacksArguments = true;
    else this.refuse();
  }

  #attempt(read: () => void): void {
    if (this.status !== "reading") return;
    try {
      read();
    } catch (error) {
      if (error !== NO_CALL) throw error;
      if (this.status === "reading") this.status = "failed";
    }
  }
}

/** Whether the arguments are a schema: a tool's definition looks like a call with "parameters". */
function repeatsDefinition(call: LeakedCall, { parameters }: FunctionTool): boolean {
  if (!call.arguments.includes('"properties"')) return false;
  const given = parseJsonObject(call.arguments);
  const takesProperties = isJsonObject(parameters?.properties) && parameters.properties.properties;
  return given?.type === "object" && isJsonObject(given.properties) && !takesProperties;
}
