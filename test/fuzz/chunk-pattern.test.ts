import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { chunkSchema } from "../../src/backends/chat/chunk.ts";
import { ChunkPattern } from "../../src/backends/chat/chunk-pattern.ts";
import { runs, textFrom } from "./arbitraries.ts";

const frameOf = (delta, rest = "") =>
  `{"id":"c","choices":[{"index":0,"delta":{${delta}}}]${rest}}`;

const PLAIN = {
  text: (token) => frameOf(`"content":${token}`),
  "spaced reasoning": (token) => frameOf(`"content": "", "reasoning_content": ${token}`),
  arguments: (token) => frameOf(`"tool_calls":[{"index":1,"function":{"arguments":${token}}}]`),
};

const MISLEADING = [
  (token) => frameOf(`"reasoning":${token},"reasoning_content":${token}`),
  (token) => frameOf(`"content":${token},"content":"the last one counts"`),
  (token) => frameOf(`"tool_calls":[{"function":{"arguments":{"content":${token}}}}]`),
  (token) => frameOf(`"extra_content":{"content":${token}},"content":"same"`),
  (token) => frameOf(`"content":${token}`, `,"obfuscation":${token}`),
  (token) => `{"choices":[{"delta":{}},{"delta":{"content":${token}}}]}`,
];

const token = fc.oneof(
  {
    weight: 8,
    arbitrary: textFrom(["a", " ", '"', "\\", "\n", "é🌞", "\ud800", '"content":"'], 3).map(
      JSON.stringify,
    ),
  },
  fc.constantFrom("null", "1", "", '"', '"a","refusal":"b"', '"a"}},{"delta":{"content":"b"'),
);

describe("the pattern of a stream's frames", () => {
  it.each(Object.keys(PLAIN))("spares the parsing of all but the first frames of %s", (kind) => {
    const pattern = new ChunkPattern();
    const frames = ['"a"', '"b"', '"c"', '"\\"d\\u00e9"', '""'].map(PLAIN[kind]);

    expect(frames.map((frame) => pattern.match(frame) !== undefined)).toEqual([
      false,
      false,
      true,
      true,
      true,
    ]);
  });

  it("parses no part of a long frame, whose depth has yet to be checked", () => {
    const pattern = new ChunkPattern();
    const frames = ['"a"', '"b"', `"${"c".repeat(5000)}"`].map(PLAIN.text);

    expect(frames.map((frame) => pattern.match(frame))).toEqual([undefined, undefined, undefined]);
  });

  it("gives no chunk but the one that parsing the whole frame gives", () => {
    const shape = fc.constantFrom(...Object.values(PLAIN), ...MISLEADING);
    const stretches = fc.array(fc.tuple(shape, fc.array(token)), { maxLength: 4 });
    let matches = 0;

    const property = fc.property(stretches, (stream) => {
      const pattern = new ChunkPattern();
      for (const frame of stream.flatMap(([write, tokens]) => tokens.map(write))) {
        const chunk = pattern.match(frame);
        if (!chunk) continue;
        matches++;
        expect(chunk).toEqual(chunkSchema.parse(JSON.parse(frame)));
      }
    });
    fc.assert(property, runs(1000));
    expect(matches).toBeGreaterThan(100);
  });
});
