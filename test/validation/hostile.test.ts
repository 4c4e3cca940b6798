import { describe, expect, it } from "vitest";
import { checkJson, isPlainlyValid } from "../../src/turn/validation/check-json.ts";
import { ValidationThread } from "../../src/turn/validation/thread/validation-thread.ts";
import { argumentsCheck, fields } from "./checks.ts";

const range = (length, make) => Array.from({ length }, (_, at) => make(at));
const SLOW_PATTERN = { pattern: "^(a+)+$" };
const SLOW_TEXT = JSON.stringify(`${"a".repeat(50)}!`);
const DEEP = "[".repeat(100_000) + "]".repeat(100_000);

/** Each of 50 definitions refers to the next one twice. */
function fanOut(keyword, last) {
  const twice = (at) => ({
    [keyword]: range(2, () => ({ $ref: `#/properties/q/$defs/${at + 1}` })),
  });
  return { $ref: "#/properties/q/$defs/0", $defs: { ...range(50, twice), 50: last } };
}

const nested = (depth) => range(depth, () => 0).reduce((items) => ({ items }), {});

const callWith = (q, value, rest = "") =>
  argumentsCheck(`{"q":${value}${rest}}`, fields({ q, n: { type: "integer" } }));
const SLOW_CALL = callWith(SLOW_PATTERN, SLOW_TEXT);
const HONEST_CALL = callWith({ pattern: "^\\p{L}+$" }, '"é"');

/** Gives the kinds of the problems, and fails if the main thread found them without waiting. */
async function kindsAfterWaiting(checks) {
  const verdicts = checkJson(checks);
  expect(verdicts).toBeInstanceOf(Promise);
  return (await verdicts).map(({ problem }) => problem?.kind);
}

describe("a check that is not cheap", () => {
  it.each([
    ["a pattern that backtracks", SLOW_PATTERN, SLOW_TEXT],
    ["such a pattern for names", { patternProperties: { "^(a+)+$": {} } }, `{${SLOW_TEXT}:1}`],
    ["a pattern of nested groups", { pattern: `${"(".repeat(600)}a${")*".repeat(600)}` }, '""'],
    ["a very long pattern", { pattern: "(a|b)".repeat(100_000) }, '""'],
    ["a quadratic pattern", { pattern: "a*b" }, `"${"a".repeat(1_000_000)}"`],
    ["references that fan out under allOf", fanOut("allOf", {}), "1"],
    ["references that fan out under anyOf", fanOut("anyOf", false), "1"],
  ])("with %s is left unchecked, unless its plain form fails", async (_, schema, value) => {
    expect(isPlainlyValid(callWith(schema, value))).toBe(false);
    expect(await kindsAfterWaiting([callWith(schema, value)])).toEqual(["unchecked"]);
    expect(await kindsAfterWaiting([callWith(schema, value, ',"n":[]')])).toEqual(["schema"]);
  });

  const distinct = range(5000, (id) => ({ id }));
  const UNIQUE = { uniqueItems: true };
  it.each([
    ["many distinct items", UNIQUE, JSON.stringify(distinct.slice(0, 200)), undefined],
    ["too many items to compare", UNIQUE, JSON.stringify(range(50_000, (id) => [id])), "unchecked"],
    ["a late duplicate", UNIQUE, JSON.stringify([...distinct, { id: 0 }]), "schema"],
    ["a long enum", { enum: range(100_000, (at) => at) }, "-1", "schema"],
    ["a long string in a format", { format: "email" }, `"${"a".repeat(1_000_000)}"`, "schema"],
    ["deep arguments", { type: "array" }, DEEP, undefined],
    ["deep arguments that are cut", {}, DEEP.slice(0, -1), "syntax"],
    ["deep arguments with a trailing comma", {}, `${DEEP},`, undefined],
    ["deep arguments under a recursion", { items: { $ref: "#/properties/q" } }, DEEP, "unchecked"],
    ["deep items to compare", UNIQUE, `[${DEEP},${DEEP}]`, "unchecked"],
    ["a schema too deep to copy", nested(100_000), DEEP, "unchecked"],
  ])("with %s gets its verdict off the main thread", async (_, schema, value, kind) => {
    expect(await kindsAfterWaiting([callWith(schema, value)])).toEqual([kind]);
  });

  it("is mended like a cheap one", async () => {
    const list = (item) => `[${range(2000, () => item)}]`;
    const answer = checkJson([callWith({ items: { type: "integer" } }, list('"1"'), ",")]);
    expect(answer).toBeInstanceOf(Promise);
    expect(await answer).toEqual([
      { text: `{"q":${list("1")}}`, repairs: ["json_mended", "value_mended"] },
    ]);
  });

  it("shares its time limit with the reply's other checks, and leaves them their verdicts", async () => {
    // With a limit for each, these would outlast the test's own.
    const slow = range(300, () => SLOW_CALL);
    expect(await kindsAfterWaiting([callWith({}, "1"), ...slow, callWith({}, "")])).toEqual([
      undefined,
      ...slow.map(() => "unchecked"),
      "syntax",
    ]);
    expect(await kindsAfterWaiting([SLOW_CALL, callWith({}, "1")])).toEqual([
      "unchecked",
      undefined,
    ]);
  });
});

describe("the validation thread", () => {
  it("lets the event loop turn while it works", async () => {
    await checkJson([HONEST_CALL]);
    let turns = 0;
    const timer = setInterval(() => turns++, 1);
    expect(await kindsAfterWaiting([SLOW_CALL])).toEqual(["unchecked"]);
    clearInterval(timer);
    expect(turns).toBeGreaterThan(2);
  });

  it("answers an honest check before the slow ones that came earlier", async () => {
    await checkJson([HONEST_CALL]);
    const order = [];
    const run = async (call) => order.push((await checkJson([call]))[0].problem?.kind);
    await Promise.all([...range(5, () => run(SLOW_CALL)), run(HONEST_CALL)]);
    expect(order).toEqual([undefined, ...range(5, () => "unchecked")]);
  });

  it("sheds a flood, and still judges its syntax and its plain form", async () => {
    const flood = range(1000, () => kindsAfterWaiting([SLOW_CALL]));
    const last = [callWith(SLOW_PATTERN, SLOW_TEXT, ',"n":[]'), callWith({}, DEEP.slice(1))];
    expect(await kindsAfterWaiting(last)).toEqual(["schema", "syntax"]);
    expect(new Set((await Promise.all(flood)).flat())).toEqual(new Set(["unchecked"]));
    expect(await kindsAfterWaiting([HONEST_CALL])).toEqual([undefined]);
  });

  it.each([
    ["throws", "throw new Error()"],
    ["exits", "process.exit(1)"],
    ["hangs", "for (;;);"],
  ])("is replaced if it %s", async (_, fault) => {
    const script = `import { parentPort } from "node:worker_threads";
      parentPort.on("message", ({ checks }) => {
        if (checks.length > 0) { ${fault} }
        parentPort.postMessage([]);
      });`;
    const thread = new ValidationThread(
      new URL(`data:text/javascript,${encodeURIComponent(script)}`),
    );
    expect(await thread.check([SLOW_CALL])).toBeUndefined();
    expect(await thread.check([])).toEqual([]);
  });
});
