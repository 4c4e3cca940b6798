import { createHash } from "node:crypto";

/**
 * Orders workers for a key, the same on every replica. When a worker leaves or joins, no key moves
 * but those that it had or gets.
 */
export function ranked<Worker extends { id: string }>(workers: Worker[], key: string): Worker[] {
  return workers
    .map((worker) => ({ worker, score: scoreOf(worker.id, key) }))
    .sort((one, other) => other.score - one.score)
    .map(({ worker }) => worker);
}

function scoreOf(workerId: string, key: string): number {
  return createHash("sha256").update(`${workerId}:${key}`).digest().readUIntBE(0, 6);
}
