// What the mock engine says. A request picks its script by the model's name.

interface Script {
  words?: number;
  /** The deltas of each call's arguments. */
  calls?: string[][];
  gapMs?: number;
}

const argumentsIn = (deltas: number, piece: string) => [
  '{"city":"',
  ...Array.from({ length: deltas - 2 }, () => piece),
  '"}',
];

export const SCRIPTS: Record<string, Script> = {
  short: { words: 7 },
  burst: { words: 200 },
  paced: { words: 200, gapMs: 10 },
  tools: { calls: [argumentsIn(25, "Par"), argumentsIn(25, "Rom")] },
  agent: { words: 20 },
  slow: { words: 200, gapMs: 50 },
  ticking: { words: 3000, gapMs: 2 },
  "arguments-100k": { calls: [argumentsIn(25_000, "abcd")] },
  "arguments-1m": { calls: [argumentsIn(250_000, "abcd")] },
};

export const wordsOf = ({ words = 0 }: Script) =>
  Array.from({ length: words }, (_, at) => ` word${at % 10}`);

/** Its text, then each call's arguments. */
export function saidBy(script: Script): string {
  return [wordsOf(script), ...(script.calls ?? [])].flat().join("");
}
