import { describe, expect, it } from "vitest";
import { FAMILY_NAMES, familyNamed } from "../../src/formats/families/registry.ts";
import { chunksOf, pairsOf, read, scan } from "./read.ts";
import { SAMPLES, WRITERS } from "./samples.ts";

const offsetsOf = (text) => Array.from({ length: text.length + 1 }, (_, at) => at);
const splits = (text) => [
  chunksOf(text, 1),
  ...offsetsOf(text).map((at) => [text.slice(0, at), text.slice(at)]),
];

it("has samples of every family", () => {
  expect(Object.keys(WRITERS).toSorted()).toEqual(FAMILY_NAMES.toSorted());
});

describe.each(SAMPLES)("$family, $title", ({ family, text, calls }) => {
  it("is recovered alike wherever it is split", () => {
    const whole = scan([text]);
    expect([whole.released, whole.held, pairsOf(whole.calls)]).toEqual(["", text, calls]);
    expect(pairsOf(read(whole.family, [text]).calls)).toEqual(calls);
    expect(familyNamed(whole.family).calls).toBe(familyNamed(family).calls);
    for (const chunks of splits(text)) expect(scan(chunks)).toEqual(whole);
  });

  it("is recovered from a text that ends early only as far as its calls are whole", () => {
    const whole = scan([text]).calls;
    for (const at of offsetsOf(text)) {
      const start = text.slice(0, at);
      const found = scan([start]);
      expect(found.released + found.held).toBe(start);
      expect(found.calls, start).toEqual(whole.slice(0, found.calls.length));
    }
  });

  it("is read alike at token level wherever it is split", () => {
    const whole = read(family, [text]);
    expect([whole.text, pairsOf(whole.calls)]).toEqual(["", calls]);
    for (const chunks of splits(text)) expect(read(family, chunks)).toEqual(whole);
  });

  it("completes only whole calls at token level wherever the limit cuts it", () => {
    const whole = read(family, [text]).calls;
    for (const at of offsetsOf(text)) {
      const start = text.slice(0, at);
      const closed = read(family, [start], { wasCut: true }).calls;
      expect(closed, start).toEqual(whole.slice(0, closed.length));
    }
  });
});
