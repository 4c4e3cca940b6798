import type { FunctionTool } from "../../protocol/tools.ts";
import type { Marker } from "../encoding/vocabulary.ts";
import { AnswerOutput, type CallReader, type CallSyntax } from "../families/readers/call-reader.ts";
import type { Parser } from "../format.ts";
import type { Output } from "../output.ts";
import { TagFinder } from "../tag-finder.ts";
import type { Thought } from "./reasoning-tags.ts";
import type { Tags } from "./tags.ts";

interface Reading {
  tags: Tags;
  thought: Thought | undefined;
  calls: CallSyntax | undefined;
  tools: FunctionTool[];
  /** A grammar of text may have the model spell a tag out, though there is a marker for it. */
  maySpellTags: boolean;
  /** The answer is to be JSON, whose strings may hold anything. */
  answersInJson: boolean;
  /** Throws if the marker must not reach the client as part of the answer. */
  checkMarker(marker: string): void;
}

/**
 * Reads the reasoning off the start of a reply, and hands the rest to the model's call format.
 * Where a tag is a marker, text that merely spells it is text.
 */
export class TemplateParser implements Parser {
  readonly #output: Output;
  readonly #thought: Thought | undefined;
  readonly #answersInJson: boolean;
  readonly #checkMarker: Reading["checkMarker"];
  readonly #answer: AnswerOutput;
  readonly #calls: CallReader | undefined;
  readonly #finder: TagFinder;
  #callTags: string[];
  #stage: "before" | "thought" | "answer";
  /** Whether nothing but blanks has come since the stage began. */
  #isFresh = true;
  #blanks = "";
  #hasDraft = false;
  #hasCallTag = false;
  /** The start of the reasoning, while it may yet turn out to be the opener's label. */
  #labelSoFar: string | undefined;

  constructor(output: Output, reading: Reading) {
    const { tags, thought, calls, tools, maySpellTags } = reading;
    this.#answersInJson = reading.answersInJson;
    this.#checkMarker = reading.checkMarker;
    this.#output = output;
    this.#thought = thought;
    this.#callTags = calls?.tags ?? [];
    this.#answer = new AnswerOutput(output, tools);
    this.#calls = calls?.openReader(this.#answer);
    this.#stage = thought ? (thought.isOpen ? "thought" : "before") : "answer";

    const all = [...(thought ? [thought.opener, thought.closer] : []), ...this.#callTags];
    this.#finder = new TagFinder(
      all.filter((tag) => maySpellTags || !tags.isMarker(tag)),
      { text: (text) => this.#onText(text), tag: (tag) => this.#onTag(tag, false) },
    );
  }

  text(text: string): void {
    this.#finder.write(text);
  }

  marker({ text }: Marker): void {
    this.#finder.flush();
    this.#onTag(text, true);
  }

  end(wasCut: boolean): void {
    // Half a tag is neither text for the user nor a fault of the model's.
    if (!wasCut) this.#finder.flush();
    if (this.#stage === "thought" && this.#hasDraft) {
      this.#output.fault = "wrote a call inside reasoning that it never closed";
    }
    this.#calls?.end(wasCut);
    this.#answer.end();
  }

  /** False in reasoning, and in calls and JSON, whose strings may hold anything. */
  get #isInProse(): boolean {
    const isCalling = this.#hasCallTag || this.#output.hasCalls;
    return this.#stage !== "thought" && !isCalling && !this.#answersInJson;
  }

  #onTag(tag: string, isMarker: boolean): void {
    if (this.#stage === "thought" && tag === this.#thought?.closer) {
      this.#enter("answer");
    } else if (this.#stage !== "answer" && this.#isFresh && tag === this.#thought?.opener) {
      this.#enter("thought");
    } else if (this.#stage !== "thought" && this.#callTags.includes(tag)) {
      this.#stage = "answer";
      this.#isFresh = false;
      this.#hasCallTag = true;
      this.#calls?.tag(tag, isMarker);
    } else {
      if (isMarker && this.#isInProse) this.#checkMarker(tag);
      // A call that is drafted in the reasoning is not made.
      this.#hasDraft ||= this.#callTags.includes(tag);
      const { length } = this.#output.answer;
      this.#onText(tag);
      // Once a call has begun, only its reader knows whether the marker is inside of one.
      const becameAnswer = this.#output.answer.length > length && !this.#answersInJson;
      if (isMarker && becameAnswer) this.#checkMarker(tag);
    }
  }

  #onText(given: string): void {
    const isFirst = this.#isFresh;
    const text = isFirst ? this.#withoutBlankLines(this.#withoutLabel(given)) : given;
    if (text === "") return;

    if (this.#stage === "before") this.#stage = "answer";
    const beginsAnswer = isFirst && this.#stage === "answer";
    if (beginsAnswer && this.#answersInJson && /^\s*[{[]/.test(text)) this.#callTags = [];

    if (this.#stage === "thought") this.#output.think(text);
    else if (this.#calls) this.#calls.text(text);
    else this.#output.say(text);
  }

  #withoutLabel(text: string): string {
    if (this.#labelSoFar === undefined) return text;

    const line = `${this.#thought?.label}\n`;
    const start = this.#labelSoFar + text;
    if (line.startsWith(start)) {
      this.#labelSoFar = start;
      return "";
    }
    this.#labelSoFar = undefined;
    return start.startsWith(line) ? start.slice(line.length) : start;
  }

  /** Templates put blank lines around the tags. The indentation of a first line is the model's. */
  #withoutBlankLines(text: string): string {
    if (text.trim() === "") {
      this.#blanks += text;
      return "";
    }
    this.#isFresh = false;
    return (this.#blanks + text).replace(/^\s*\n/, "");
  }

  #enter(stage: "thought" | "answer"): void {
    this.#stage = stage;
    this.#isFresh = true;
    this.#blanks = "";
    this.#labelSoFar = stage === "thought" && this.#thought?.label ? "" : undefined;
  }
}
