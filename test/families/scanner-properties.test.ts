import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { FAMILIES } from "../../src/formats/families/registry.ts";
import { pairsOf, read, scan } from "./read.ts";
import { SAMPLES, WRITERS } from "./samples.ts";

const RUNS = {
  seed: Number(process.env.FUZZ_SEED ?? 15),
  numRuns: 500 * Number(process.env.FUZZ_SCALE ?? 1),
};

const joined = (part, maxLength = 10) => fc.array(part, { maxLength }).map((all) => all.join(""));
const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1, maxLength: 6 });

function chunked(text, lengths) {
  const chunks = [];
  for (let at = 0; at < text.length; at += chunks.at(-1).length) {
    chunks.push(text.slice(at, at + lengths[chunks.length % lengths.length]));
  }
  return chunks;
}

const TAGS = FAMILIES.flatMap(({ calls }) => calls.tags);
const NOISE = [..."{}[]()<>\"'\\,:;=`~- \n\t", "```", "\n\n", "    ", "word", "é🌞"];
const sample = fc.constantFrom(...SAMPLES.map(({ text }) => text));
const partOfSample = fc
  .tuple(sample, fc.nat(200), fc.nat(200))
  .map(([text, from, length]) => text.slice(from % 2 ? from : 0).slice(0, length));
const anything = joined(
  fc.oneof(
    fc.constantFrom(...NOISE, "look", "now"),
    fc.constantFrom(...TAGS),
    sample,
    partOfSample,
  ),
  6,
);

describe("any text", () => {
  it("comes out byte for byte, with the same calls however it is chunked", () => {
    const property = fc.property(anything, sizes, fc.boolean(), (text, lengths, takesBareCalls) => {
      const whole = scan([text], { takesBareCalls });
      expect(whole.released + whole.held).toBe(text);
      expect(scan(chunked(text, lengths), { takesBareCalls })).toEqual(whole);
    });
    fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns * 4 });
  });

  it("is read alike at token level however it is chunked, or is refused", () => {
    function outcome(family, chunks) {
      try {
        return read(family, chunks);
      } catch (error) {
        expect(error.message).toMatch(/^The model wrote a call that cannot be read/);
        return "refused";
      }
    }
    const property = fc.property(anything, sizes, (text, lengths) => {
      for (const { name } of FAMILIES) {
        expect(outcome(name, chunked(text, lengths)), name).toEqual(outcome(name, [text]));
      }
    });
    fc.assert(property, RUNS);
  });
});

describe("no call is found in", () => {
  const prefixed = (prefix) => (text) => text.replace(/^/gm, prefix);
  const QUOTINGS = [
    (text) => `Example:\n\`\`\`\`\n${text}\n\`\`\`\``,
    (text) => `~~~\n${text}`,
    (text) => `Write \`\`${text.replaceAll("\n", " ")}\`\``,
    (text) => `The model wrote "${text}".`,
    (text) => `${text}\nThat is how a call looks.`,
    prefixed("> "),
    prefixed("    "),
  ];

  it.each([
    ["prose and code", joined(fc.oneof(fc.constantFrom(...NOISE, ...TAGS), fc.lorem()), 20)],
    [
      "quoted examples",
      fc.tuple(fc.constantFrom(...QUOTINGS), sample).map(([quote, text]) => quote(text)),
    ],
  ])("%s, however they are chunked", (_, texts) => {
    const property = fc.property(texts, sizes, (text, lengths) => {
      const { released, held, calls } = scan(chunked(text, lengths));
      expect([released + held, calls]).toEqual([text, []]);
    });
    fc.assert(property, RUNS);
  });
});

describe.each(Object.keys(WRITERS))("random calls in %s", (family) => {
  const plain = joined(fc.oneof(fc.constantFrom(...NOISE), fc.string({ unit: "binary" })), 5);
  const callsWith = (text) => {
    const values = {
      text,
      line: fc.integer(),
      force: fc.boolean(),
      tags: fc.array(plain, { maxLength: 2 }),
    };
    const args = fc.record(values, { requiredKeys: [], noNullPrototype: true });
    return fc.array(fc.tuple(fc.constant("edit_file"), args), { minLength: 1, maxLength: 2 });
  };
  const runs = { ...RUNS, numRuns: RUNS.numRuns / 50 };

  it("come back with their values", () => {
    const property = fc.property(callsWith(plain), sizes, (calls, lengths) => {
      const chunks = chunked(WRITERS[family](calls), lengths);
      expect(pairsOf(scan(chunks).calls)).toEqual(calls);
      expect(pairsOf(read(family, chunks).calls)).toEqual(calls);
    });
    fc.assert(property, runs);
  });

  it("have no prefix that yields another call, even if a value holds one", () => {
    // Gemma and the XML-like syntaxes cannot write a string that holds the tag which ends it.
    const { tags } = FAMILIES.find(({ name }) => name === family).calls;
    const endOfValue = tags.find((tag) => /^<\/.*(parameter|arg_value)>$|^<\|"\|>$/.test(tag));
    const nested = sample.map((text) => (endOfValue ? text.replaceAll(endOfValue, "") : text));

    const property = fc.property(callsWith(fc.oneof(plain, nested)), (calls) => {
      const text = WRITERS[family](calls);
      for (let at = 0; at <= text.length; at++) {
        const found = pairsOf(scan([text.slice(0, at)]).calls);
        expect(found, text.slice(0, at)).toEqual(calls.slice(0, found.length));
      }
    });
    fc.assert(property, runs);
  });
});
