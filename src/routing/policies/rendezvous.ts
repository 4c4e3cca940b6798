import { createHash } from "node:crypto";

/**
 * Ranks workers for a key by rendezvous hashing, which gives the same order on every replica. When
 * a worker leaves or joins, only the keys that it loses or gains move.
 */
export function rankByHash<Worker extends { id: string }>(
  workers: Worker[],
  key: string,
): Worker[] {
  return workers
    .map((worker) => ({ worker, score: scoreOf(worker.id, key) }))
    .sort((one, other) => other.score - one.score)
    .map(({ worker }) => worker);
}

function scoreOf(workerId: string, key: string): number {
  return createHash("sha256").update(`${workerId}:${key}`).digest().readUIntBE(0, 6);
}
