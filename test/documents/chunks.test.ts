import { readFileSync } from "node:fs";
import { countTokens } from "gpt-tokenizer/encoding/cl100k_base";
import { describe, expect, it } from "vitest";
import { documents } from "../../src/documents/documents.ts";

const JOB = { tenant: "a", signal: new AbortController().signal };
const chunk = (text, maxTokens, overlapTokens) =>
  documents.chunkText(text, { maxTokens, overlapTokens }, JOB);
const tokensOf = (text) => countTokens(text, { disallowedSpecial: new Set() });

const TEXTS = {
  prose: readFileSync(new URL("../../LICENSE", import.meta.url), "utf8").repeat(3),
  Chinese: "港口每天开放，燃料只在南码头出售。".repeat(60),
  emoji: "👩‍👩‍👧‍👦🇳🇴🇸🇪👍🏽".repeat(40),
  accents: "e\u0301a\u0308\u0304".repeat(300),
  "one long word": "x7Qz".repeat(1000),
  "long gaps": `one${" ".repeat(20_000)}two${"\n".repeat(20_000)}three`,
  "a model's markers": "<|endoftext|> ".repeat(200),
};

describe.each(Object.entries(TEXTS))("the chunks of %s", (_, text) => {
  it.each([0, 50])(
    "with an overlap of %i fit, have all of it, and cut no character",
    async (overlap) => {
      const chunks = await chunk(text, 100, overlap);
      const characters = new Intl.Segmenter().segment(text);
      let covered = 0;

      for (const { start, end, text: own } of chunks) {
        expect(own).toBe(text.slice(start, end).trim());
        // A chunk's first word has lost the space before it, which may cost a token or two.
        expect(tokensOf(own)).toBeLessThanOrEqual(102);
        expect(tokensOf(text.slice(start, covered))).toBeLessThanOrEqual(overlap && overlap + 2);
        expect(text.slice(covered, start).trim()).toBe("");
        expect(characters.containing(start).index).toBe(start);
        expect(end).toBeGreaterThan(covered);
        covered = end;
      }
      expect(covered).toBe(text.trimEnd().length);
    },
  );
});

it("chunks are full, and overlap as much as was asked", async () => {
  const chunks = await chunk(" word".repeat(1600), 800, 400);
  expect(chunks.map(({ start, text }) => [start, tokensOf(text)])).toEqual([
    [1, 800],
    [2001, 800],
    [4001, 800],
  ]);
});

it("a text of many pieces has all its chunks", async () => {
  expect(await chunk(" word".repeat(250_000), 100, 0)).toHaveLength(2500);
});
