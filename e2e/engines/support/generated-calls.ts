import fc from "fast-check";

/** Each kind of value, as the arguments of `edit_file` in `test/families/samples.ts`. */
const wordsFrom = (...parts) =>
  fc.array(fc.constantFrom("a", "Word", ...parts), { minLength: 1, maxLength: 6 }).map(join);
const join = (parts) => parts.join("");
const text = (strings) => fc.record({ path: fc.constant("a.ts"), text: strings });
const inside = (...parts) => text(wordsFrom(...parts).map((middle) => `x${middle}x`));

const word = wordsFrom(" ", "é").map((each) => each.trim());
const key = fc.constantFrom("a", "b", "name", "arguments", "snake_case");
const scalar = fc.oneof(word, fc.integer(), fc.boolean(), fc.constant(1.5));
const { nested } = fc.letrec((tie) => ({
  nested: fc.dictionary(key, tie("value"), { maxKeys: 3, noNullPrototype: true }),
  value: fc.oneof({ maxDepth: 3 }, scalar, fc.array(tie("value"), { maxLength: 3 }), tie("nested")),
}));

const ARGUMENTS = {
  "quotes and backslashes": inside('"', "'", "\\", "\\n", '\\"', "`", " "),
  "brackets and punctuation": inside(..."{}[](),:;= ", "}]", ")]"),
  "angle brackets and entities": inside("<", ">", "<b>", "</b>", "&amp;", "&lt;", " < "),
  "line breaks and tabs": inside("\n", "\n\n", "\t", "\r\n", "  "),
  "letters beyond ASCII": inside("é", "日本語", "🌞", "\u00a0", "｜"),
  "spaces around a string": text(fc.constantFrom(" a", "a ", "  a  ", "\ta")),
  "line breaks around a string": text(fc.constantFrom("a\n", "\na", "\n\na\n\n")),
  "an empty string": text(fc.constant("")),
  "strings that look like other values": text(
    fc.constantFrom("007", "12", "1.50", "true", "True", "[1]", '{"a": 1}'),
  ),
  "strings that look like null": text(fc.constantFrom("null", "None")),
  "a string in quotes": text(fc.constantFrom('"a"', "'a'")),
  numbers: fc.record({
    line: fc.oneof(fc.integer(), fc.constantFrom(0, Number.MAX_SAFE_INTEGER)),
    ratio: fc.constantFrom(0, -1, 0.1, -2.5, 123456.789),
    force: fc.boolean(),
  }),
  "numbers with exponents": fc.record({ ratio: fc.constantFrom(1e-7, 2.5e-9, -1.5e21) }),
  "nested values": fc.record({ tags: fc.array(word, { maxLength: 3 }), options: nested }),
  "null inside a value": fc.record({ options: fc.constantFrom({ a: null }, { a: [null, 1] }) }),
};

const anyCall = fc.oneof(
  fc.tuple(fc.constant("look"), fc.record({ q: word })),
  fc.tuple(fc.constant("edit_file"), ARGUMENTS.numbers),
  fc.tuple(fc.constant("edit_file"), ARGUMENTS["nested values"]),
);

const KINDS = [
  ...Object.entries(ARGUMENTS).map(([kind, args]) => [
    kind,
    args.map((each) => [["edit_file", each]]),
  ]),
  ["many calls", fc.array(anyCall, { minLength: 2, maxLength: 5 })],
];

/** Lists of calls, as `{ title, calls }`. The title is the kind of value that they try. */
export const GENERATED_CALLS = KINDS.flatMap(([title, lists]) => {
  const sampled = fc.sample(lists, { seed: 15, numRuns: 25 }).map((each) => JSON.stringify(each));
  return [...new Set(sampled)].map((json) => ({ title, calls: JSON.parse(json) }));
});
