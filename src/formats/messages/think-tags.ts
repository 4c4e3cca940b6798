import type { Logprob } from "../../protocol/content.ts";
import type { FormatQuirks } from "../quirks.ts";
import type { TextFlow } from "./text-flow.ts";

/**
 * Bedrock wraps each chunk of the reasoning in this tag, so it may open again. Any other tag opens
 * only once, and is plain text after that.
 */
const REPEATING = "<reasoning>";

/** The most whitespace that is held back while waiting to see whether a tag follows. */
const MAX_BLANK_LENGTH = 256;

const isShortBlank = (text: string) => text.length <= MAX_BLANK_LENGTH && text.trim() === "";

export function thinkTagsOf({ think_tag_name: name }: FormatQuirks) {
  return { opener: `<${name}>`, closer: `</${name}>` };
}

/**
 * Splits streamed content into reasoning and answer, for an engine that leaves think tags in it.
 * The content may begin with the opening tag, or inside a tag that the prompt opened.
 */
export class ThinkTagSplitter {
  readonly #flow: TextFlow;
  readonly #onFound: () => void;
  #stage: "before" | "inside" | "after" | "text";
  readonly #startsInside: boolean;
  readonly #opener: string;
  readonly #closer: string;
  /** Text that may yet turn out to be a tag. */
  #held = "";
  #heldLogprobs: Logprob[] = [];

  constructor(profile: FormatQuirks, flow: TextFlow, onFound: () => void) {
    const { opener, closer } = thinkTagsOf(profile);
    this.#opener = opener;
    this.#closer = closer;
    this.#flow = flow;
    this.#onFound = onFound;
    this.#stage = profile.think_tags === "off" ? "text" : "before";
    this.#startsInside = profile.think_tags === "inside";
  }

  /** Stops looking for an opening tag, because the engine has sent the reasoning separately. */
  stopLooking(): void {
    if (this.#stage === "before") this.#startText();
  }

  write(text: string, logprobs: Logprob[] = []): void {
    if (this.#stage === "text") {
      this.#flow.writeText(text, logprobs);
      return;
    }
    this.#held += text;
    this.#heldLogprobs.push(...logprobs);
    while (this.#stage === "inside" ? this.#readReasoning() : this.#readStart());
  }

  /** Releases the held text. Call it when the content ends, as no tag can be completed then. */
  flush(): void {
    if (this.#stage === "inside" || (this.#stage === "before" && this.#startsInside)) {
      this.#think(this.#held.length);
      this.#held = "";
    }
    this.#startText();
  }

  /** Looks for the opening tag, and returns whether reasoning has begun. */
  #readStart(): boolean {
    const isFirst = this.#stage === "before";
    const start = this.#held.trimStart();
    if (!isFirst) this.#held = start;

    const mayOpen = isFirst || this.#opener === REPEATING;
    if (mayOpen && start.startsWith(this.#opener)) {
      this.#held = start.slice(this.#opener.length);
    } else if (
      start === "" ? isShortBlank(this.#held) : mayOpen && this.#opener.startsWith(start)
    ) {
      return false;
    } else if (!isFirst || !this.#startsInside) {
      this.#startText();
      return false;
    }

    if (isFirst) this.#onFound();
    this.#stage = "inside";
    return true;
  }

  /** Passes reasoning on up to the closing tag, and returns whether it found that tag. */
  #readReasoning(): boolean {
    const closer = this.#closer;
    const end = this.#held.indexOf(closer);
    if (end === -1) {
      const bracket = this.#held.lastIndexOf("<");
      const mayClose = bracket !== -1 && closer.startsWith(this.#held.slice(bracket));
      this.#think(mayClose ? bracket : this.#held.length);
      return false;
    }

    const rest = this.#held.slice(end + closer.length);
    this.#think(end);
    this.#held = rest;
    this.#stage = "after";
    return true;
  }

  #think(length: number): void {
    const text = this.#held.slice(0, length);
    // With thinking turned off, a model still writes the tags, around blank lines.
    if (isShortBlank(text) && !this.#flow.hasReasoning) return;

    this.#flow.writeReasoning(text, "think_tags");
    this.#held = this.#held.slice(length);
    this.#heldLogprobs = [];
  }

  #startText(): void {
    if (this.#held !== "") this.#flow.writeText(this.#held, this.#heldLogprobs);
    this.#held = "";
    this.#stage = "text";
  }
}
