/** The characters that can change the state in the middle of a line. */
const MARKUP = /[`\n]/g;
const LIST_MARKER = /[-*+\d.)]/;

const CODE_INDENT = 4;
const MIN_FENCE = 3;

interface Fence {
  character: string;
  length: number;
  indent: number;
}

/**
 * Follows streamed Markdown, to tell whether a place in it is quoted: in a code fence, inline code,
 * indented code or a block quote. Where Markdown's rules depend on what follows, it is quoted.
 */
export class MarkdownQuotes {
  /** Whether the line so far has only indentation, list markers and a run of fence characters. */
  #isInLineHead = true;
  #isLineBlank = true;
  #indent = 0;
  #previous = "";
  /** The run of backticks or tildes in progress. */
  #run: Fence | undefined;
  #fence: Fence | undefined;
  /** What the current line does to the fence, unless more text on it says otherwise. */
  #fenceLine: "opens" | "closes" | undefined;
  /** The number of backticks that opened the inline code, or 0 outside of any. */
  #inlineCode = 0;
  #isInBlockQuote = false;

  /** Whether text without a backtick or a line break would change nothing. */
  get isInPlainLine(): boolean {
    return !this.#isInLineHead && !this.#run && this.#fenceLine !== "closes";
  }

  /** Whether the next character is quoted. It must not be a backtick, a tilde or whitespace. */
  quotesNext(): boolean {
    this.#endRun();
    const isCode = this.#fence !== undefined || this.#inlineCode > 0 || this.#indent >= CODE_INDENT;
    return isCode || this.#isInBlockQuote;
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
    this.#endRun();

    if (character === "\n") {
      this.#endLine();
    } else if (character === " " || character === "\t" || character === "\r") {
      if (this.#isLineBlank) this.#indent += character === "\t" ? CODE_INDENT : 1;
    } else {
      this.#readVisible(character);
    }
    this.#previous = character;
  }

  #readVisible(character: string): void {
    this.#isLineBlank = false;
    if (this.#fenceLine === "closes") this.#fenceLine = undefined;

    if (character === "`" || (character === "~" && this.#isInLineHead)) {
      this.#run = { character, length: 1, indent: this.#indent };
    } else if (this.#fence || !LIST_MARKER.test(character)) {
      // A list marker needs a space after it, so "->" begins no block quote.
      const mayQuote = this.#isInLineHead && !this.#fence && !LIST_MARKER.test(this.#previous);
      this.#isInBlockQuote ||= character === ">" && mayQuote;
      this.#isInLineHead = false;
    }
  }

  #endRun(): void {
    const run = this.#run;
    if (!run) return;
    const fence = this.#fence;
    const isFence = this.#isInLineHead && run.length >= MIN_FENCE;
    this.#run = undefined;
    this.#isInLineHead = false;

    if (fence) {
      const matches = run.character === fence.character && run.length >= fence.length;
      if (matches && isFence && run.indent < fence.indent + CODE_INDENT) this.#fenceLine = "closes";
      // Backticks that close on the line where they opened were inline code.
      if (matches && this.#fenceLine === "opens") this.#fence = undefined;
    } else if (run.character === "`" && run.length === this.#inlineCode) {
      this.#inlineCode = 0;
    } else if (isFence && this.#inlineCode < MIN_FENCE) {
      this.#fence = run;
      this.#fenceLine = "opens";
      this.#inlineCode = 0;
      this.#isInBlockQuote = false;
    } else if (run.character === "`") {
      this.#inlineCode ||= run.length;
    }
  }

  #endLine(): void {
    if (this.#fenceLine === "closes") this.#fence = undefined;
    if (this.#isLineBlank) {
      this.#isInBlockQuote = false;
      // Models also open a fence in the middle of a line, and that outlasts the paragraph.
      if (this.#inlineCode < MIN_FENCE) this.#inlineCode = 0;
    }
    this.#fenceLine = undefined;
    this.#isInLineHead = true;
    this.#isLineBlank = true;
    this.#indent = 0;
  }
}
