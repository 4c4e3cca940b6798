import fc from "fast-check";

/** Seeded, so that a failure repeats. `FUZZ_SEED` and `FUZZ_SCALE` search elsewhere and longer. */
export const runs = (count) => ({
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: count * Number(process.env.FUZZ_SCALE ?? 1),
});

/** Text made of these fragments, which meets a parser's corners far sooner than random text. */
export const textFrom = (fragments, maxLength = 12) =>
  fc
    .array(fc.constantFrom(...fragments), { maxLength, size: "max" })
    .map((parts) => parts.join(""));

/** The lengths of the pieces in which something arrives. */
export const chunking = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 });

/** Cuts a string or a buffer into pieces of these lengths, over and over. */
export function cut(whole, lengths) {
  const pieces = [];
  for (let at = 0; at < whole.length; at += pieces.at(-1).length) {
    pieces.push(whole.slice(at, at + lengths[pieces.length % lengths.length]));
  }
  return pieces;
}

/** These bytes, with a few runs of them dropped or replaced. */
export function damaged(bytes) {
  const place = fc.noBias(fc.nat(bytes.length));
  const patch = fc.oneof(fc.uint8Array({ maxLength: 3 }), textFrom([...'{}[]",:\\\n-0e'], 3));
  return fc
    .array(fc.tuple(place, fc.nat(8), patch), { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce(
        (rest, [at, length, added]) =>
          Buffer.concat([rest.subarray(0, at), Buffer.from(added), rest.subarray(at + length)]),
        bytes,
      ),
    );
}

const ODD_VALUES = [
  ...[undefined, null, true, 0, -1, 0.5, 1e308, [], [null], [[]], {}, { type: null }],
  ...["", " ", "\0", "\ud83d", "x".repeat(2000), "__proto__", "constructor", "toString"],
  ...[{ toString: 1, valueOf: 1 }, JSON.parse('{"__proto__": {"type": "function"}}')],
];

/** This JSON value, with some of its parts dropped, made odd, or replaced by others of them. */
export function mutated(value) {
  const paths = pathsIn(value);
  const path = fc.noBias(fc.constantFrom(...paths));
  const ownPart = path.map((keys) => keys.reduce((part, key) => part[key], value));
  const replacement = fc.oneof(
    { arbitrary: fc.noBias(fc.constantFrom(...ODD_VALUES)), weight: 4 },
    { arbitrary: ownPart, weight: 2 },
    { arbitrary: fc.jsonValue({ maxDepth: 2 }), weight: 1 },
  );
  return fc
    .array(fc.tuple(path, replacement), { minLength: 1, maxLength: 2 })
    .map((edits) => edits.reduce((whole, [keys, part]) => replaced(whole, keys, part), value));
}

const hasParts = (value) => typeof value === "object" && value !== null;

function pathsIn(value) {
  if (!hasParts(value)) return [];
  return Object.entries(value).flatMap(([key, part]) =>
    [[], ...pathsIn(part)].map((rest) => [key, ...rest]),
  );
}

function replaced(whole, [key, ...rest], part) {
  if (key === undefined) return part;
  if (!hasParts(whole)) return whole;
  const copy = Array.isArray(whole) ? [...whole] : { ...whole };
  copy[key] = replaced(whole[key], rest, part);
  return copy;
}
