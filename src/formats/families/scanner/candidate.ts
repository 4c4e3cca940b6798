import { isJsonObject, parseJsonObject } from "../../../base/json.ts";
import { TagFinder } from "../../../base/tag-finder.ts";
import type { FunctionTool } from "../../../protocol/tools.ts";
import type { LeakedCall, ScanOptions } from "../../../turn/pipeline/call-scanner.ts";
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
  /**
   * `uncertain` means that it failed inside of a value, which all the rest may belong to. `broken`
   * means that a call to an offered tool could not be read, and that no prose has followed its markup.
   */
  status: "reading" | "failed" | "uncertain" | "broken" = "reading";
  readonly #options: ScanOptions;
  readonly #reader: CallReader;
  readonly #finder: TagFinder;
  readonly #isBare: boolean;
  readonly #calls: LeakedCall[] = [];
  #isInCall = false;
  #endsWithTag = false;
  #lacksArguments = false;
  /** The offered tool that the call in progress names, unless another call seems to begin in it. */
  #name: string | undefined;
  /** Where the text stands once a call has broken. */
  #afterBreak: "in its markup" | "after a tag" | "in later calls" = "in its markup";

  /** `missingOpener` is the tag that the text would begin with, if it begins without one. */
  constructor(source: FamilySyntax, start: number, options: ScanOptions, missingOpener?: string) {
    this.source = source;
    this.start = start;
    this.#options = options;
    this.#isBare = missingOpener !== undefined;
    this.#reader = source.syntax.openReader(this);
    this.#finder = new TagFinder(source.syntax.tags, {
      text: (text) => this.#readText(text),
      tag: (tag) => this.#readTag(tag),
    });
    if (missingOpener) this.#reader.tag(missingOpener, false);
  }

  /** Whether it has read calls and all of their closing tags. */
  get isComplete(): boolean {
    return this.status === "reading" && this.#calls.length > 0 && this.#reader.isOutsideMarkup;
  }

  /** Once the text has ended, the tool of a call that is not whole although its markup is closed. */
  get brokenCall(): string | undefined {
    const isBroken = this.status === "broken" || (this.status === "reading" && this.#isInCall);
    return isBroken && this.#endsWithTag ? this.#name : undefined;
  }

  write(text: string): void {
    if (this.status === "reading" || this.status === "broken") this.#finder.write(text);
  }

  /** Ends the text, and returns its calls, or none unless they are all whole. */
  end(): LeakedCall[] {
    this.#finder.flush();
    this.#attempt(() => this.#reader.end(false), true);
    if (this.status !== "reading" || this.#isInCall) return [];
    if (!this.#isBare || this.#endsWithTag) return this.#calls;

    // Without any marker, an object that only has a tool's name is as likely to be an answer.
    return this.#options.takesBareCalls && !this.#lacksArguments ? this.#calls : [];
  }

  findTool(name: string): FunctionTool | undefined {
    const tool = this.#options.findTool(name);
    if (tool && !this.#isBare) this.#name = name;
    return tool;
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
        this.#name = undefined;
      },
    };
  }

  refuse(): never {
    throw NO_CALL;
  }

  tolerate(irregularity: Irregularity): void {
    if (irregularity === "markup_in_value") this.status = "uncertain";
    if (irregularity === "broken_json" && this.#name) this.status = "broken";
    if (irregularity === "no_arguments") this.#lacksArguments = true;
    else this.refuse();
  }

  #readText(text: string): void {
    const isBlank = text.trim() === "";
    this.#endsWithTag &&= isBlank;
    this.#attempt(() => this.#reader.text(text));
    if (this.status === "broken" && this.#afterBreak === "after a tag" && !isBlank) {
      this.status = "failed";
    }
  }

  #readTag(tag: string): void {
    this.#endsWithTag = true;
    const isOpener = this.source.syntax.openers.includes(tag);
    if (isOpener && this.status === "reading") this.#name = undefined;
    this.#attempt(() => this.#reader.tag(tag, false), !isOpener);
    if (this.status !== "broken" || this.#afterBreak === "in later calls") return;

    if (!isOpener) this.#afterBreak = "after a tag";
    else if (this.#afterBreak === "after a tag") this.#afterBreak = "in later calls";
    // Markup that is never closed was a false start, and must not hide the call that begins here.
    else this.status = "failed";
  }

  /** `endsCall` is true for a closing tag and for the end of the text. */
  #attempt(read: () => void, endsCall = false): void {
    if (this.status !== "reading") return;
    try {
      read();
    } catch (error) {
      if (error !== NO_CALL) throw error;
      if (this.status === "reading") this.status = endsCall && this.#name ? "broken" : "failed";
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
