import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it } from "vitest";
import { queryTerms } from "../../src/store/search/terms.ts";

function heapInUse() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return process.memoryUsage().heapUsed;
}

it.each([12, 13, 40])("a word of %i characters does not keep its text in memory", (length) => {
  const before = heapInUse();
  for (let at = 0; at < 40; at++) {
    queryTerms([1], `${at}`.padStart(length, "w") + " ".repeat(500_000));
  }
  expect(heapInUse() - before).toBeLessThan(10_000_000);
});
