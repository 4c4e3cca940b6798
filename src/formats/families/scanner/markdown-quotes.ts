/** The characters that can change the state in the middle of a line. */
const MARKUP = /[`\n]/g;
const LIST_MARKER = /[-*+\d.)]/;
/** Matches what follows the backticks of a fence, as opposed to backticks that prose mentions. */
const AFTER_FENCE = /[\w\r\n]/;

const CODE_INDENT = 4;
const MIN_FENCE = 3;

/** A run of backticks or tildes. */
interface Run {
  character: string;
  length: number;
  column: number;
}

/**
 * Follows streamed Markdown, to tell whether a place in it is quoted: in a code fence, inline code,
 * indented code or a block quote. Chat templates put a call right after the text, with at most one
 * line break, so this departs from Markdown in two ways. Inline code and a block quote end with their
 * line, unless they quote a call. And a call may stand on the line that closes a fence.
 */
export class MarkdownQuotes {
  /** Whether the line so far has only indentation, list markers and a run of fence characters. */
  #isInLineHead = true;
  #isLineBlank = true;
  #indent = 0;
  /** The width of the line's head so far. */
  #column = 0;
  #isListItem = false;
  #previous = "";
  #run: Run | undefined;
  #fence: Run | undefined;
  /** What the current line does to the fence, unless more text on it says otherwise. */
  #fenceLine: "opens" | "closes" | undefined;
  /** The number of backticks that opened the inline code, or 0 outside of any. */
  #inlineCode = 0;
  #isInBlockQuote = false;
  /** Whether the inline code or the block quote goes on to the end of its paragraph. */
  #spansLines = false;

  /** Whether text without a backtick or a line break would change nothing. */
  get isInPlainLine(): boolean {
    return !this.#isInLineHead && !this.#run && this.#fenceLine !== "closes";
  }

  /** Whether a call is quoted if it begins at the next character. */
  quotesNext(): boolean {
    this.#endRun("<");
    if (this.#fence) return this.#fenceLine !== "closes";
    const isIndentedCode = this.#indent >= CODE_INDENT && !this.#isListItem;
    return isIndentedCode || this.#inlineCode > 0 || this.#isInBlockQuote;
  }

  /** Notes that a call's opening tag comes next, and returns whether it is quoted. */
  beginCall(): boolean {
    const isQuoted = this.quotesNext();
    if (this.#fenceLine === "closes") this.#fence = undefined;
    this.#spansLines ||= this.#inlineCode > 0 || this.#isInBlockQuote;
    return isQuoted;
  }

  write(text: string): void {
    for (let at = 0; at < text.length; at++) {
      if (this.isInPlainLine) {
        MARKUP.lastIndex = at;
        at = MARKUP.exec(text)?.index ?? text.length;
      }
      if (at < text.length) this.#read(text.charAt(at));
    }
  }

  #read(character: string): void {
    if (character === this.#run?.character) {
      this.#run.length++;
      return;
    }
    this.#endRun(character);

    if (character === "\n") {
      this.#endLine();
    } else if (character === " " || character === "\t" || character === "\r") {
      this.#column += character === "\t" ? CODE_INDENT : 1;
      if (this.#isLineBlank) this.#indent = this.#column;
      else this.#isListItem ||= this.#isInLineHead;
    } else {
      this.#readVisible(character);
    }
    this.#previous = character;
  }

  #readVisible(character: string): void {
    this.#isLineBlank = false;
    if (this.#fenceLine === "closes") this.#fenceLine = undefined;

    if (character === "`" || (character === "~" && this.#isInLineHead)) {
      this.#run = { character, length: 1, column: this.#column };
    } else if (!this.#fence && LIST_MARKER.test(character)) {
      this.#column++;
    } else {
      // A list marker needs a space after it, so "->" begins no block quote.
      const mayQuote = this.#isInLineHead && !this.#fence && !LIST_MARKER.test(this.#previous);
      this.#isInBlockQuote ||= character === ">" && mayQuote;
      this.#isInLineHead = false;
    }
  }

  #endRun(next: string): void {
    const run = this.#run;
    if (!run) return;
    const fence = this.#fence;
    const isFence = this.#isInLineHead && run.length >= MIN_FENCE;
    this.#run = undefined;
    this.#isInLineHead = false;

    if (fence) {
      const matches = run.character === fence.character && run.length >= fence.length;
      if (matches && isFence && run.column < fence.column + CODE_INDENT) this.#fenceLine = "closes";
      // Backticks that close on the line where they opened were inline code.
      if (matches && this.#fenceLine === "opens") this.#fence = undefined;
    } else if (run.character === "`" && run.length === this.#inlineCode) {
      this.#inlineCode = 0;
      this.#spansLines &&= this.#isInBlockQuote;
    } else if (isFence && !this.#isInFenceFromMidLine) {
      this.#fence = run;
      this.#fenceLine = "opens";
      this.#inlineCode = 0;
      this.#isInBlockQuote = false;
    } else if (run.character === "`" && this.#inlineCode === 0) {
      this.#inlineCode = run.length;
      this.#spansLines ||= run.length >= MIN_FENCE && AFTER_FENCE.test(next);
    }
  }

  #endLine(): void {
    if (this.#fenceLine === "closes") this.#fence = undefined;
    if (this.#isLineBlank || !this.#spansLines) {
      this.#isInBlockQuote = false;
      this.#spansLines = this.#isInFenceFromMidLine;
      if (!this.#spansLines) this.#inlineCode = 0;
    }
    this.#fenceLine = undefined;
    this.#isInLineHead = true;
    this.#isLineBlank = true;
    this.#isListItem = false;
    this.#indent = 0;
    this.#column = 0;
  }

  /** Models also open a fence in the middle of a line, and that outlasts the paragraph. */
  get #isInFenceFromMidLine(): boolean {
    return this.#inlineCode >= MIN_FENCE && this.#spansLines;
  }
}
