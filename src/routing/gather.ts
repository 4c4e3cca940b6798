import { setTimeout as pause } from "node:timers/promises";

/** How long the others are waited for, once one has answered. */
const STRAGGLER_MS = 2000;

/** Joins the lists that come in time, in their order. It rejects only if none comes at all. */
export async function gather<Value>(asked: Promise<Value[]>[]): Promise<Value[]> {
  if (asked.length === 0) return [];
  await Promise.any(asked).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));

  const late = pause(STRAGGLER_MS, [], { ref: false });
  const lists = await Promise.all(asked.map((list) => Promise.race([list.catch(() => []), late])));
  return lists.flat();
}
