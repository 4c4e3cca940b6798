/**
 * Like `Promise.all`, but it rejects only once every task has ended. A task that was still running
 * could otherwise write to a response that has already failed.
 */
export async function settleAll(tasks: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(tasks);
  await Promise.all(tasks);
}
