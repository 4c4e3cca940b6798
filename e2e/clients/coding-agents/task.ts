// The project that each agent works in, and the calls that fix it.

const SOURCE = `export function total(prices) {
  let sum = 0;
  for (const price of prices) sum -= price;
  return sum;
}
`;

const testOf = (name, prices, sum) => `import assert from "node:assert";
import test from "node:test";
import { total } from "./total.mjs";

test("${name}", () => assert.equal(total([${prices}]), ${sum}));
`;

export const PROMPT = "The test fails. Fix the code, add a test, and note it in the changelog.";
export const ANSWER = "The prices are now added, and both tests pass.";

export const FILES_BEFORE = {
  "CHANGELOG.md": "# Changes\n",
  "total.mjs": SOURCE,
  "total.test.mjs": testOf("adds the prices", [2, 3], 5),
};

const FIX = [
  "  for (const price of prices) sum -= price;",
  "  for (const price of prices) {\n    sum += price;\n  }",
];
const NOTE = ["# Changes", '# Changes\n\n- `total` adds prices, so "2 & 3" is 5 and never < 0.'];

export const FILES_AFTER = {
  ...FILES_BEFORE,
  "CHANGELOG.md": FILES_BEFORE["CHANGELOG.md"].replace(...NOTE),
  "total.mjs": SOURCE.replace(...FIX),
  "refund.test.mjs": testOf("takes off a refund", [5, -1], 4),
};

/**
 * The task's calls in one agent's `tools`, in order. Each has a pattern that its result matches
 * only if the agent really ran the tool.
 */
export function stepsWith(tools) {
  const runTests = tools.run("node --test --test-reporter=tap");
  const steps = {
    list: [tools.list(), /total\.test\.mjs/],
    readTest: [tools.read("total.test.mjs"), /adds the prices/],
    testBefore: [runTests, /# pass 0\n# fail 1/],
    search: [tools.search("function total"), /total\.mjs.*function total/s],
    readSource: [tools.read("total.mjs"), /sum -= price/],
    fix: [tools.edit("total.mjs", ...FIX), tools.changed],
    review: [tools.read("total.mjs"), /sum \+= price/],
    addTest: [tools.write("refund.test.mjs", FILES_AFTER["refund.test.mjs"]), tools.changed],
    readChangelog: [tools.read("CHANGELOG.md"), /# Changes/],
    note: [tools.edit("CHANGELOG.md", ...NOTE), tools.changed],
    testAfter: [runTests, /# pass 2\n# fail 0/],
  };
  return Object.entries(steps).map(([id, [call, result]]) => ({ id, call, result }));
}
