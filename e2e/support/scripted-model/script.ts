/**
 * A script says which token a model writes next. The choice rests on two things alone: the last
 * token, and flags, each of which is raised while its marker token is anywhere in the context.
 *
 * Among the edges that leave the last token, the one with the highest score wins. An edge's score
 * is its own, plus its target's leaning for every raised flag. A lead of 0.1 is enough to win at
 * any ordinary temperature.
 */
export interface Script<Flag extends string = string> {
  /** The marker token of each flag. */
  flags: Record<Flag, TokenId>;
  edges: Edge[];
  /** What each raised flag adds to a token's score, whichever edge leads to the token. */
  leanings: Map<TokenId, Partial<Record<Flag, number>>>;
  /**
   * How much a token is wanted where no edge applies, as when a grammar forbids the scripted
   * token. Unlisted tokens have 0. Stay below 5, so that edges keep their precedence.
   */
  fallbacks: Map<TokenId, number>;
}

export type TokenId = number;

interface Edge {
  from: TokenId;
  to: TokenId;
  /** 0 unless given. */
  score?: number;
}

/** The edges that spell out the tokens in order. */
export function chain(first: TokenId, ...rest: TokenId[]): Edge[] {
  const edges: Edge[] = [];
  let from = first;
  for (const to of rest) {
    edges.push({ from, to });
    from = to;
  }
  return edges;
}
