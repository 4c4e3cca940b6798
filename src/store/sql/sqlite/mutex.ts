import pLimit from "p-limit";

/**
 * Returns a function that waits for its turn, and resolves to the function that ends that turn.
 * Kysely acquires and releases in separate calls, so there is no one callback to give `p-limit`.
 */
export function createMutex(): () => Promise<() => void> {
  const limit = pLimit(1);
  return () => new Promise((acquired) => limit(() => new Promise<void>(acquired)));
}
