import { TagFinder } from "../../base/tag-finder.ts";
import type { FunctionTool } from "../../protocol/tools.ts";
import type { Marker } from "../encoding/vocabulary.ts";
import { AnswerOutput, type CallReader, type CallSyntax } from "../families/readers/call-reader.ts";
import type { Parser } from "../format.ts";
import type { Output } from "../output.ts";
import type { ExpectedReasoning } from "./reasoning-tags.ts";
import type { Tags } from "./tags.ts";

interface TemplateParserOptions {
  tags: Tags;
  reasoning: ExpectedReasoning | undefined;
  calls: CallSyntax | undefined;
  /** Markers around the answer's text, which are dropped. */
  answerTags?: string[] | undefined;
  tools: FunctionTool[];
  /** Whether the engine's grammar may make the model write a marker's text in ordinary tokens. */
  tagsMayBeText: boolean;
  /** The answer must be JSON, in whose strings any tag is only text. */
  answersInJson: boolean;
  /** The prompt ends inside the answer, so blank lines at the start of the reply belong to it. */
  continuesAnswer?: boolean;
  /** Throws if the marker must not reach the client as part of the answer. */
  checkMarker(marker: string): void;
}

/**
 * Parses the reply of a model with a chat template. It takes the reasoning off the start, and hands
 * the rest to the family's call reader. If a tag has a marker, the same characters in ordinary
 * tokens are only text.
 */
export class TemplateParser implements Parser {
  readonly #output: Output;
  readonly #reasoning: ExpectedReasoning | undefined;
  readonly #answersInJson: boolean;
  readonly #answerTags: string[];
  readonly #checkMarker: TemplateParserOptions["checkMarker"];
  readonly #answer: AnswerOutput;
  readonly #calls: CallReader | undefined;
  readonly #finder: TagFinder;
  #callTags: string[];
  #stage: "before" | "reasoning" | "answer";
  /** Whether only whitespace has come since the stage began. */
  #isFresh: boolean;
  #whitespace = "";
  #hasCallTag = false;
  /** The start of the reasoning, while it may yet turn out to be the opener's label. */
  #labelSoFar: string | undefined;

  constructor(output: Output, options: TemplateParserOptions) {
    const { tags, reasoning, calls, tools, tagsMayBeText } = options;
    this.#answersInJson = options.answersInJson;
    this.#answerTags = options.answerTags ?? [];
    this.#checkMarker = options.checkMarker;
    this.#isFresh = !options.continuesAnswer;
    this.#output = output;
    this.#reasoning = reasoning;
    this.#callTags = calls?.tags ?? [];
    this.#answer = new AnswerOutput(output, tools);
    this.#calls = calls?.openReader(this.#answer);
    this.#stage = reasoning ? (reasoning.isOpen ? "reasoning" : "before") : "answer";

    const all = [...(reasoning ? [reasoning.opener, reasoning.closer] : []), ...this.#callTags];
    this.#finder = new TagFinder(
      all.filter((tag) => tagsMayBeText || !tags.isMarker(tag)),
      { text: (text) => this.#onText(text), tag: (tag) => this.#onTag(tag, false) },
    );
  }

  text(text: string): void {
    this.#finder.write(text);
  }

  marker({ text }: Marker): void {
    if (this.#answerTags.includes(text)) return;
    // A marker may be only a part of a tag, as `｜DSML｜` is of `<｜DSML｜invoke`.
    if (!this.#callTags.includes(text) && this.#callTags.some((tag) => tag.includes(text))) {
      this.#finder.write(text);
      return;
    }
    this.#finder.flush();
    this.#onTag(text, true);
  }

  end(wasCut: boolean): void {
    // Half a tag that the token limit cut off is dropped: it is neither text nor a model's error.
    if (!wasCut) this.#finder.flush();
    this.#calls?.end(wasCut);
    this.#answer.end();
  }

  /** False in reasoning, and in calls and JSON, whose strings may hold anything. */
  get #isInProse(): boolean {
    const isCalling = this.#hasCallTag || this.#output.hasCalls;
    return this.#stage !== "reasoning" && !isCalling && !this.#answersInJson;
  }

  #onTag(tag: string, isMarker: boolean): void {
    if (this.#stage === "reasoning" && tag === this.#reasoning?.closer) {
      this.#enter("answer");
    } else if (this.#stage !== "answer" && this.#isFresh && tag === this.#reasoning?.opener) {
      this.#enter("reasoning");
    } else if (this.#stage !== "reasoning" && this.#callTags.includes(tag)) {
      this.#stage = "answer";
      this.#isFresh = false;
      this.#hasCallTag = true;
      this.#calls?.tag(tag, isMarker);
    } else {
      if (isMarker && this.#isInProse) this.#checkMarker(tag);
      const { length } = this.#output.answer;
      this.#onText(tag);
      // After a call has begun, only the reader knows whether the marker is inside a call, so check
      // whether it ended up in the answer.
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

    if (this.#stage === "reasoning") this.#output.writeReasoning(text);
    else if (this.#calls) this.#calls.text(text);
    else this.#output.writeText(text);
  }

  #withoutLabel(text: string): string {
    if (this.#labelSoFar === undefined) return text;

    const line = `${this.#reasoning?.label}\n`;
    const start = this.#labelSoFar + text;
    if (line.startsWith(start)) {
      this.#labelSoFar = start;
      return "";
    }
    this.#labelSoFar = undefined;
    return start.startsWith(line) ? start.slice(line.length) : start;
  }

  /**
   * Drops the blank lines that follow a tag, but keeps the indentation of the first line of text.
   */
  #withoutBlankLines(text: string): string {
    if (text.trim() === "") {
      this.#whitespace += text;
      return "";
    }
    this.#isFresh = false;
    return (this.#whitespace + text).replace(/^\s*\n/, "");
  }

  #enter(stage: "reasoning" | "answer"): void {
    this.#stage = stage;
    this.#isFresh = true;
    this.#whitespace = "";
    this.#labelSoFar = stage === "reasoning" && this.#reasoning?.label ? "" : undefined;
  }
}
