// What the mock engines say. A request picks its script by the model's name.

export interface Script {
  words?: number;
  /** The deltas of each call's arguments. */
  calls?: string[][];
  gapMs?: number;
  /** How many of the agent's tools the request has. A Responses engine repeats them in its reply. */
  tools?: number;
}

const argumentsIn = (deltas: number, piece: string) => [
  '{"city":"',
  ...Array.from({ length: deltas - 2 }, () => piece),
  '"}',
];

/** The file that the model asks for after so many steps of a chain. */
export const fileAt = (step: number) => `src/file-${step}.ts`;

/** A step of an agent's chain: a sentence, and then a call. */
export const chainScript = (step: number): Script => ({
  words: 20,
  calls: [['{"path":"', fileAt(step), '"}']],
  tools: 20,
});

export const SCRIPTS: Record<string, Script> = {
  short: { words: 7 },
  burst: { words: 200 },
  paced: { words: 200, gapMs: 10 },
  tools: { calls: [argumentsIn(25, "Par"), argumentsIn(25, "Rom")], tools: 1 },
  agent: { words: 20, tools: 20 },
  chain: chainScript(0),
  steady: { words: 400, gapMs: 20 },
  rapid: { words: 2000, gapMs: 5 },
  slow: { words: 200, gapMs: 50 },
  ticking: { words: 3000, gapMs: 2 },
  "arguments-100k": { calls: [argumentsIn(25_000, "abcd")] },
  "arguments-1m": { calls: [argumentsIn(250_000, "abcd")] },
};

/** Each is one token. */
const WORDS = [" one", " two", " three", " four", " five", " six", " seven", " eight", " nine"];

export const wordsOf = ({ words = 0 }: Script) =>
  Array.from({ length: words }, (_, at) => WORDS[at % WORDS.length]);

export const textOf = (script: Script) => wordsOf(script).join("");

export const argumentsOf = ({ calls = [] }: Script) => calls.map((pieces) => pieces.join(""));
