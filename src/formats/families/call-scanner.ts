import { isDeepStrictEqual } from "node:util";
import { anyOf, TagFinder } from "../../base/tag-finder.ts";
import type {
  CallScanner,
  LeakedCall,
  OpenCallScanner,
  ScanOptions,
} from "../../turn/pipeline/call-scanner.ts";
import { Candidate } from "./scanner/candidate.ts";
import { MarkdownQuotes } from "./scanner/markdown-quotes.ts";
import { bareSyntaxesOf, OPENERS, syntaxesOpenedBy } from "./scanner/syntaxes.ts";

/** Opens a scanner that finds leaked calls in the syntax of any model family. */
export const openCallScanner: OpenCallScanner = (options) => new FamilyCallScanner(options);

/** Matches the characters that can begin a call or change what Markdown quotes. */
const NOTABLE = new RegExp(
  anyOf([...new Set(OPENERS.map((opener) => opener.charAt(0))), "`", "\n"]),
);

/**
 * A call can begin inside of a false start, so a syntax needs a second candidate. The limit keeps
 * the work linear in the text.
 */
const MAX_CANDIDATES_PER_SYNTAX = 2;

/**
 * Opening tags after this many start no more candidates, unless they directly follow a call. Only a
 * model that loops writes so many, and trying every syntax at each would stall other streams.
 */
const MAX_STARTS = 1000;

/**
 * Starts a candidate for each syntax at each place where a call of it can begin, and feeds them all
 * the text that follows. It holds the text from the start of the oldest that has not failed. Only
 * the oldest can yield calls, because a later one may lie inside of its arguments.
 */
class FamilyCallScanner implements CallScanner {
  readonly #options: ScanOptions;
  readonly #markdown = new MarkdownQuotes();
  readonly #finder = new TagFinder(OPENERS, {
    text: (text) => this.#feed(text),
    tag: (opener) => this.#open(opener),
  });
  /** The text after the leading whitespace, until it is known whether a bare call may begin it. */
  #beginning: string | undefined = "";
  /** The length of the leading whitespace, which is held together with a call that follows it. */
  #blankLength = 0;
  #candidates: Candidate[] = [];
  /** Complete calls that directly precede the candidates which begin at `end`. */
  #earlier: { start: number; end: number; calls: LeakedCall[]; family: string } | undefined;
  #starts = 0;
  /** Set once a call has failed inside of a value, because all the rest may belong to that value. */
  #hasGivenUp = false;
  #held = "";
  /** Offsets in the text: how much has been returned, and how much the candidates have been fed. */
  #released = 0;
  #position = 0;

  constructor(options: ScanOptions) {
    this.#options = options;
  }

  write(text: string): string {
    const isIdle = this.#held === "" && this.#finder.isEmpty && this.#markdown.isInPlainLine;
    if (this.#hasGivenUp || (isIdle && !NOTABLE.test(text))) return text;

    this.#held += text;
    if (this.#beginning === undefined) this.#finder.write(text);
    else this.#readBeginning(this.#beginning, text);
    return this.#beginning === undefined ? this.#release() : "";
  }

  end(): ReturnType<CallScanner["end"]> {
    this.#finder.flush();
    const oldest = this.#oldest();
    this.#collectCalls();

    const held = this.#held;
    if (this.#earlier) return { held, calls: this.#earlier.calls, family: this.#earlier.family };
    const brokenCall = oldest.find((candidate) => candidate.brokenCall)?.brokenCall;
    return brokenCall ? { held, calls: [], brokenCall } : { held, calls: [] };
  }

  #readBeginning(before: string, text: string): void {
    const visible = before === "" ? text.trimStart() : text;
    this.#feed(text.slice(0, text.length - visible.length));
    this.#blankLength = this.#position;
    const beginning = before + visible;
    this.#beginning = beginning;

    const syntaxes = beginning && bareSyntaxesOf(beginning, this.#options.toolNames ?? []);
    if (!syntaxes) return;
    this.#beginning = undefined;
    if (syntaxes.length > 0 && !this.#markdown.quotesNext()) {
      this.#candidates = syntaxes.map(
        ({ source, opener }) => new Candidate(source, this.#position, this.#options, opener),
      );
    }
    this.#finder.write(beginning);
  }

  #open(opener: string): void {
    const followsCalls = this.#oldest().some((candidate) => candidate.isComplete);
    if (followsCalls) this.#collectCalls();

    const isQuoted = this.#markdown.beginCall();
    const mayBegin =
      this.#earlier?.end === this.#position || (!isQuoted && ++this.#starts <= MAX_STARTS);
    if (mayBegin && !this.#hasGivenUp) {
      for (const source of syntaxesOpenedBy(opener)) {
        const rivals = this.#candidates.filter((candidate) => candidate.source === source);
        if (rivals.length >= MAX_CANDIDATES_PER_SYNTAX) continue;
        this.#candidates.push(new Candidate(source, this.#position, this.#options));
      }
    }
    this.#feed(opener);
  }

  #feed(text: string): void {
    this.#position += text.length;
    this.#markdown.write(text);
    if (this.#candidates.length === 0) return;

    for (const candidate of this.#candidates) candidate.write(text);
    this.#candidates = this.#candidates.filter(({ status }) => status !== "failed");
    if (this.#candidates[0]?.start !== this.#earlier?.end) this.#earlier = undefined;

    const oldest = this.#oldest();
    if (oldest.length > 0 && oldest.every(({ status }) => status === "uncertain")) {
      this.#hasGivenUp = true;
      this.#candidates = [];
      this.#earlier = undefined;
    }
  }

  #oldest(): Candidate[] {
    return this.#candidates.filter(({ start }) => start === this.#candidates[0]?.start);
  }

  /** Ends the candidates, and keeps the calls of the oldest unless two syntaxes disagree on them. */
  #collectCalls(): void {
    const [first, ...others] = this.#oldest()
      .map((candidate) => ({ candidate, calls: candidate.end() }))
      .filter(({ calls }) => calls.length > 0);
    this.#candidates = [];

    if (!first || others.some(({ calls }) => !isDeepStrictEqual(calls, first.calls))) {
      this.#earlier = undefined;
      return;
    }
    const { start, source } = first.candidate;
    this.#earlier ??= { start, end: start, calls: [], family: source.family };
    this.#earlier.end = this.#position;
    for (const call of first.calls) this.#earlier.calls.push(call);
  }

  /** Returns the held text that can no longer be part of a call. */
  #release(): string {
    const mayOpen = !this.#hasGivenUp && !this.#finder.isEmpty && !this.#markdown.quotesNext();
    const end = mayOpen ? this.#position : this.#released + this.#held.length;
    const start = this.#earlier?.start ?? this.#candidates[0]?.start ?? end;
    if (start <= this.#released || start <= this.#blankLength) return "";

    const text = this.#held.slice(0, start - this.#released);
    this.#held = this.#held.slice(text.length);
    this.#released = start;
    return text;
  }
}
