import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 2;

/** Like `map`, but it lets running streams go on now and then while it works through a long list. */
export async function mapInSlices<Value, Result>(
  values: Value[],
  work: (value: Value, index: number) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  let end = performance.now() + SLICE_MS;

  for (const value of values) {
    if (results.length > 0 && performance.now() > end) {
      await nextTurn();
      end = performance.now() + SLICE_MS;
    }
    results.push(work(value, results.length));
  }
  return results;
}
