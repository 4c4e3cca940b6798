import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { JsonNesting } from "../../src/base/json.ts";
import { parseJsonInSlices } from "../../src/base/sliced-json.ts";
import { chunking, cut, runs, textFrom } from "./arbitraries.ts";

const awkward = textFrom([...'{}[]"\\u,: \né', "🌞", "\0"]);

const { container } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 5 }, awkward, fc.jsonValue({ maxDepth: 0 }), tie("container")),
  container: fc.oneof(
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(awkward, tie("value"), { maxKeys: 3 }),
  ),
}));
const json = fc.tuple(container, fc.nat(2)).map(([value, gap]) => JSON.stringify(value, null, gap));

function depthOf(value) {
  if (typeof value !== "object" || value === null) return 0;
  return 1 + Math.max(0, ...Object.values(value).map(depthOf));
}

describe("the nesting of JSON that arrives in pieces", () => {
  it("is as deep as what JSON.parse gives, and closes with its last piece", () => {
    const property = fc.property(json, chunking, (text, lengths) => {
      const nesting = new JsonNesting();
      const pieces = cut(text, lengths);
      const closedAt = pieces.findIndex((piece) => nesting.feed(piece).closed);

      expect(closedAt).toBe(pieces.length - 1);
      expect(nesting.deepest).toBe(depthOf(JSON.parse(text)));
    });
    fc.assert(property, runs(500));
  });

  it("takes the value and nothing of what follows it", () => {
    const property = fc.property(json, awkward, chunking, (text, rest, lengths) => {
      const nesting = new JsonNesting();
      const taken = cut(text + rest, lengths).map((piece) =>
        nesting.closed ? "" : piece.slice(0, nesting.take(piece)),
      );
      expect(taken.join("")).toBe(text);
    });
    fc.assert(property, runs(500));
  });

  it("does not depend on the pieces, even where the text is no JSON", () => {
    const stateOf = ({ deepest, closed, isInString }) => ({ deepest, closed, isInString });
    const property = fc.property(awkward, chunking, (text, lengths) => {
      const pieced = cut(text, lengths).reduce(
        (each, piece) => each.feed(piece),
        new JsonNesting(),
      );
      expect(stateOf(pieced)).toEqual(stateOf(new JsonNesting().feed(text)));
    });
    fc.assert(property, runs(500));
  });
});

describe("JSON that is parsed in slices", () => {
  const pieceLength = fc.integer({ min: 0, max: 20 });
  const outcomeOf = async (parse) => {
    try {
      return JSON.stringify(await parse());
    } catch (error) {
      return error.name;
    }
  };

  function expectSameAsNative(texts) {
    const property = fc.asyncProperty(texts, pieceLength, async (text, pieceLength) => {
      const native = await outcomeOf(() => JSON.parse(text));
      expect(await outcomeOf(() => parseJsonInSlices(text, { pieceLength }))).toBe(native);
    });
    return fc.assert(property, runs(1500));
  }

  it("is what JSON.parse gives", () => expectSameAsNative(json));

  it("is refused where JSON.parse refuses it, after any small damage", () => {
    const damaged = fc
      .tuple(json, fc.nat(), fc.nat(2), textFrom([...'{}[]",: 1']))
      .map(([text, position, length, added]) => {
        const at = position % text.length;
        return text.slice(0, at) + added.slice(0, 2) + text.slice(at + length);
      });
    return expectSameAsNative(damaged);
  });

  it("keeps repeated fields and `__proto__` as JSON.parse does", () =>
    expectSameAsNative(fc.constant('{"a":[1,2],"__proto__":{"b":[3]},"c":4,"a":{"d":5},"1":[6]}')));

  it("gives an error's position in the whole text", async () => {
    const parse = parseJsonInSlices('[1,2,3,4,5,6,7,8,{"a" 1}]', { pieceLength: 10 });
    await expect(parse).rejects.toThrow("at position 22");
  });
});
