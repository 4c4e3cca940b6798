import type { Budget } from "../budget.ts";

export type MeteredPattern = (text: string, budget: Budget) => boolean;

interface Input {
  characters: string[];
  budget: Budget;
}

/** Matches a part of a pattern at `at`, and tries `next` from each place where that can end. */
type Matcher = (input: Input, at: number, next: (at: number) => boolean) => boolean;

/** Back references, lookbehinds, flags inside a group and escaped surrogates. */
const UNSUPPORTED = /\\[1-9k]|\(\?(?![:=!]|<\w)|\\u[dD]/;

const TOKEN =
  /\\(?:u\{\w+\}|u\w{4}|x\w\w|c\w|.)|\[(?:\\.|[^\]\\])*\]|\((?:\?(?:[:=!]|<[^>]+>))?|(?:[*+?]|\{[\d,]+\})\??|./gsu;

const ASSERTIONS = new Map<string, (characters: string[], at: number) => boolean>([
  ["^", (_, at) => at === 0],
  ["$", (characters, at) => at === characters.length],
  ["\\b", isWordBoundary],
  ["\\B", (characters, at) => !isWordBoundary(characters, at)],
]);

/**
 * Compiles a valid Unicode pattern into a backtracking matcher that charges each step to a budget.
 * Single characters are still tested by `RegExp`. Returns undefined for unsupported syntax.
 */
export function compileMetered(source: string): MeteredPattern | undefined {
  if (UNSUPPORTED.test(source)) return undefined;
  const tokens = (source.match(TOKEN) ?? []).reverse();
  const isAnchored = source.startsWith("^") && !tokens.includes("|");
  const matcher = readAlternatives(tokens);

  return (text, budget) => {
    budget.spend(text.length >> 1);
    const input = { characters: [...text], budget };
    for (let at = 0; at <= (isAnchored ? 0 : input.characters.length); at++) {
      if (matcher(input, at, () => true)) return true;
    }
    return false;
  };
}

/** Takes tokens from the end of the list, up to and including the group's closing parenthesis. */
function readAlternatives(tokens: string[]): Matcher {
  let terms: Matcher[] = [];
  const alternatives = [terms];
  for (let token = tokens.pop(); token !== undefined && token !== ")"; token = tokens.pop()) {
    if (token === "|") {
      terms = [];
      alternatives.push(terms);
    } else {
      terms.push(readTerm(token, tokens));
    }
  }

  return (input, start, next) => {
    const from = (sequence: Matcher[], index: number, at: number): boolean => {
      input.budget.spend(1);
      const term = sequence[index];
      return term ? term(input, at, (end) => from(sequence, index + 1, end)) : next(at);
    };
    return alternatives.some((sequence) => from(sequence, 0, start));
  };
}

function readTerm(token: string, tokens: string[]): Matcher {
  const holds = ASSERTIONS.get(token);
  if (holds) return (input, at, next) => holds(input.characters, at) && next(at);
  if (!token.startsWith("(")) return repeatCharacter(token, ...readQuantifier(tokens));

  const group = readAlternatives(tokens);
  if (token === "(?=" || token === "(?!") {
    return (input, at, next) => group(input, at, () => true) === (token === "(?=") && next(at);
  }
  return repeatGroup(group, ...readQuantifier(tokens));
}

/** Whether a quantifier is lazy changes which match is found, but not whether there is one. */
function readQuantifier(tokens: string[]): [min: number, max: number] {
  const sign = tokens.at(-1)?.[0];
  if (!sign || !"*+?{".includes(sign)) return [1, 1];
  const token = tokens.pop() ?? "";
  if (sign !== "{") return [sign === "+" ? 1 : 0, sign === "?" ? 1 : Number.POSITIVE_INFINITY];

  const [min = "", max = min] = token.slice(1, token.indexOf("}")).split(",");
  return [Number(min), max === "" ? Number.POSITIVE_INFINITY : Number(max)];
}

function repeatCharacter(token: string, min: number, max: number): Matcher {
  const set = /^[\\[.]/.test(token) ? new RegExp(token, "u") : undefined;

  return ({ characters, budget }, at, next) => {
    let count = 0;
    for (; count < max; count++) {
      const character = characters[at + count];
      budget.spend(1);
      if (character === undefined || !(set ? set.test(character) : character === token)) break;
    }
    for (; count >= min; count--) if (next(at + count)) return true;
    return false;
  };
}

function repeatGroup(group: Matcher, min: number, max: number): Matcher {
  return (input, start, next) => {
    // A repetition beyond the minimum must advance, or an empty group would repeat for ever.
    const from = (count: number, at: number): boolean =>
      (count < max &&
        group(input, at, (end) => (end > at || count < min) && from(count + 1, end))) ||
      (count >= min && next(at));
    return from(0, start);
  };
}

function isWordBoundary(characters: string[], at: number): boolean {
  return /\w/.test(characters[at - 1] ?? "") !== /\w/.test(characters[at] ?? "");
}
