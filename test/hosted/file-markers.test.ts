import { describe, expect, it } from "vitest";
import { MarkerReader } from "../../src/turn/citations/marker-reader.ts";

const [A, B] = ["f0a1b2c", "f999999"];

/** The text without its markers, with the labels of each in braces. */
function read(pieces) {
  const reader = new MarkerReader((label) => label === A || label === B);
  const found = [...pieces.flatMap((piece) => reader.read(piece)), ...reader.end()];
  return found.map(({ text, labels }) => (labels ? `{${labels}}` : text)).join("");
}

describe("markers are found however the text is cut", () => {
  const SAME = undefined;

  it.each([
    [`Three [cite:${A}].`, `Three{${A}}.`],
    [`Three.[cite:${A}][cite:${B}] So`, `Three.{${A}}{${B}} So`],
    [`a [cite: ${A}, cite:${B}; ${A}]`, `a{${A},${B}}`],
    [`a [Cite:${A.toUpperCase()}, p. 3]`, `a{${A}}`],
    [`a (cite:${A}) b`, `a{${A}} b`],
    [`茶【cite:${A}】。【${B}†source】`, `茶{${A}}。{${B}}`],
    [`a [[cite:${A}]] b [^${B}]`, `a{${A}} b{${B}}`],
    [`a cite:${A}.`, `a{${A}}.`],
    [`a ([cite:${A}]) b`, `a{${A}} b`],
    [`["a [cite:${A}]","b"]`, `["a{${A}}","b"]`],
    [`[[cite:${A}] b`, `[{${A}} b`],
    ["a [cite:1] [cite:f123456]", "a{}{f123456}"],
    ["a [cite:f0a", "a{}"],
    [`a [cite:${A} and so on`, `a{${A}} and so on`],
    [`a [cite:${A}], [cite:${B}]; [cite:${A}], b`, `a{${A}}{${B}}{${A}}, b`],
    [`a ([cite:${A}], [cite:${B}]) (Source: [cite:${A}]).`, `a{${A},${B}}{${A}}.`],
    [`a [citation:${A}] [source: ${A}] [cite ${A}] [cite_${A}]`, `a${`{${A}}`.repeat(4)}`],
    [`a <cite:${A}> {cite:${A}} （cite：${A}）`, `a${`{${A}}`.repeat(3)}`],
    [`a **[cite:${A}]** \`[cite:${A}]\` \\[cite:${A}\\] \\\\[${A}\\\\]`, `a${`{${A}}`.repeat(4)}`],
    [`**a**[cite:${A}]**b** and **c [cite:${A}]**`, `**a**{${A}}**b** and **c{${A}}**`],
    [`a *[cite:${A}]* b *[cite:${A}]**`, `a{${A}} b *{${A}}**`],
    [`a [cite:${A.slice(0, -1)}] [cite:${A}x]`, "a{}{}"],
    [`Tea (cite:${A}, but 4 in spring) b`, `Tea ({${A}}but 4 in spring) b`],
    [`Tea (3 [cite:${A}]) ([cite:${A}] 2020)`, `Tea (3{${A}}) ({${A}} 2020)`],
    [`Tea (${A} says that it costs three coins)`, SAME],
    ["Org writes [cite:@smith2020], or `[cite: key]`. x = a[cite:end] (cite: face", SAME],
    ['if (a[0] < b) { c = `x` * 2; } "\\\\" (cite: 2020)', SAME],
    ['["[cite:", "]"]', SAME],
    ["a[1] (c) [citation needed] [f123456] [facade] recite: it ", SAME],
    ["as shown (cite: Smith 2020).", SAME],
    ["To cite: open the file (f", SAME],
    [`${"[".repeat(300)} cit`, SAME],
  ])("in %j", (text, expected = text) => {
    expect(read([...text])).toBe(expected);
    for (let cut = 0; cut <= text.length; cut++) {
      expect(read([text.slice(0, cut), text.slice(cut)]), `cut at ${cut}`).toBe(expected);
    }
  });
});

it("text that cannot begin a marker is not held back", () => {
  const reader = new MarkerReader(() => true);
  expect(reader.read("Tea (from China")).toEqual([{ text: "Tea (from China" }]);
});
