import { setTimeout as pause } from "node:timers/promises";

/** Only what never happens takes this long, even on a loaded machine. */
export const PATIENCE_MS = 90_000;

/** On such a machine a sound turn may still meet one of the short time-outs. */
const ATTEMPTS = 5;
const BACK_OFF_MS = 200;

/** Whether the condition came to hold. */
export async function eventually(condition, intervalMs = 5) {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (performance.now() > deadline) return false;
    await pause(intervalMs);
  }
  return true;
}

/** Gives the outcome of a turn's last attempt. */
export async function persistently(attemptTurn) {
  for (let attempt = 1; ; attempt++) {
    const outcome = await attemptTurn();
    if (outcome === "completed" || attempt === ATTEMPTS) return outcome;
    await pause(BACK_OFF_MS);
  }
}

/** Visits every element, so many at a time. */
export async function inParallel(list, width, visit) {
  const remaining = list.values();
  async function work() {
    for (const element of remaining) await visit(element);
  }
  await Promise.all(Array.from({ length: width }, work));
}
