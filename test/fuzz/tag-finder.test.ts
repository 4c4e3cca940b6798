import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { TagFinder } from "../../src/base/tag-finder.ts";
import { chunking, cut, runs, textFrom } from "./arbitraries.ts";

// Stop strings are the client's, so tags may overlap, contain each other, or look like patterns.
const LETTERS = [..."aab[.\\"];
const tags = fc.array(textFrom(LETTERS, 4).filter(Boolean), { maxLength: 4 });

function find(sought, pieces) {
  let marked = "";
  const finder = new TagFinder(sought, {
    text(text) {
      marked += text;
    },
    tag(tag) {
      marked += `«${tag}»`;
    },
  });
  for (const piece of pieces) finder.write(piece);
  finder.flush();
  return marked;
}

/** Reads a character at a time, and takes the longest tag that has just been completed. */
function findPlainly(sought, text) {
  const longestFirst = sought.toSorted((one, other) => other.length - one.length);
  return [...text].reduce((marked, character) => {
    const read = marked + character;
    const tag = longestFirst.find((each) => read.endsWith(each));
    return tag ? `${read.slice(0, -tag.length)}«${tag}»` : read;
  }, "");
}

describe("the tag finder", () => {
  it("finds each tag that is the first to be complete, however the text is chunked", () => {
    const property = fc.property(tags, textFrom(LETTERS, 24), chunking, (sought, text, lengths) => {
      expect(find(sought, cut(text, lengths))).toBe(findPlainly(sought, text));
    });
    fc.assert(property, runs(3000));
  });
});
