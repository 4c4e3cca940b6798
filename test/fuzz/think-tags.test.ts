import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { TextFlow } from "../../src/formats/messages/text-flow.ts";
import { ThinkTagSplitter } from "../../src/formats/messages/think-tags.ts";
import { chunking, cut, runs, textFrom } from "./arbitraries.ts";

function read(profile, pieces) {
  const texts = { reasoning: "", message: "" };
  const flow = new TextFlow({
    openText: ({ type }) => ({
      native: {},
      write(_, text) {
        texts[type] += text;
      },
      close() {},
    }),
  });

  const tags = new ThinkTagSplitter(profile, flow, () => {});
  for (const piece of pieces) tags.write(piece);
  tags.flush();
  flow.end(false);
  return texts;
}

describe.each([
  ["leading", "think"],
  ["inside", "think"],
  ["leading", "reasoning"],
  ["inside", "reasoning"],
])("think tags in the mode %s, named %s,", (think_tags, name) => {
  const profile = { think_tags, think_tag_name: name };
  const [opener, closer] = [`<${name}>`, `</${name}>`];
  const plain = ["a", "é🌞", " ", "\n", "<", "</", opener.slice(0, 4), closer.slice(0, -1)];

  it("split any text alike however it is chunked", () => {
    const text = textFrom([...plain, ">", opener, closer, opener, closer], 8);
    const property = fc.property(text, chunking, (whole, lengths) => {
      expect(read(profile, cut(whole, lengths))).toEqual(read(profile, [whole]));
    });
    fc.assert(property, runs(1000));
  });

  it("give back a thought and its answer whole", () => {
    const property = fc.property(textFrom(plain), textFrom(plain), chunking, (a, b, lengths) => {
      const [reasoning, message] = [`${a}.`, `So ${b}`];
      const pieces = cut(`${opener}${reasoning}${closer}\n\n${message}`, lengths);
      expect(read(profile, pieces)).toEqual({ reasoning, message });
    });
    fc.assert(property, runs(300));
  });
});
