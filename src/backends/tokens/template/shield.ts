import { isJsonObject } from "../../../protocol/json.ts";
import { anyOf } from "../tag-finder.ts";

/** A noncharacter, which Unicode sets aside for a program's own use. */
const ESCAPE = "\ufdd0";
const FIRST_STAND_IN = 0xe000;
const ESCAPED = /\ufdd0./gs;

/**
 * A template returns one string, in which its markers and the users' text look alike. So whatever
 * could begin a marker in that text is escaped on the way in, and restored once the string has
 * been split at the markers. Brackets are always escaped: a template that trims or joins texts
 * could otherwise complete a marker.
 */
export class Shield {
  readonly #openers: string[];
  readonly #pattern: RegExp;

  constructor(markers: string[]) {
    const brackets = [ESCAPE, "<", "["];
    const others = markers.filter((marker) => !brackets.includes(marker.charAt(0)));
    this.#openers = [...new Set([...brackets, ...others.map((marker) => marker.charAt(0))])];
    this.#pattern = new RegExp(
      others.length > 0 ? `(?=${anyOf([...brackets, ...others])})[^]` : anyOf(brackets),
      "g",
    );
  }

  /** Copies a JSON value, with every string and key escaped. */
  cover(value: unknown): unknown {
    if (typeof value === "string") return value.replace(this.#pattern, this.#escape);
    if (Array.isArray(value)) return value.map((each) => this.cover(each));
    if (!isJsonObject(value)) return value;

    // To a template, a key that is there is defined.
    const entries = Object.entries(value).filter(([, each]) => each !== undefined);
    return Object.fromEntries(entries.map(([key, each]) => [this.cover(key), this.cover(each)]));
  }

  uncover(text: string): string {
    return text.replace(
      ESCAPED,
      (pair) => this.#openers[pair.charCodeAt(1) - FIRST_STAND_IN] ?? pair,
    );
  }

  readonly #escape = (opener: string): string =>
    ESCAPE + String.fromCharCode(FIRST_STAND_IN + this.#openers.indexOf(opener));
}
