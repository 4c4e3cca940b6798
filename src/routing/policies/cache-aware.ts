import { LRUCache } from "lru-cache";
import type { Candidate, Choose } from "./policy.ts";
import { ranked } from "./rendezvous.ts";

/** A worker has room while its load is below `share` times the mean, or within `slack` of it. */
interface Bound {
  share: number;
  slack: number;
}

/** New work is spread evenly, so that work with a cache to lose seldom has to move. */
const FOR_NEW: Bound = { share: 1.1, slack: 1.5 };
const FOR_WARM: Bound = { share: 1.3, slack: 4 };

const REMEMBERED_SESSIONS = 50_000;
const MEMORY_MS = 30 * 60_000;

/** Keeps a request on the worker that has its beginning in its cache, unless that is overloaded. */
export function cacheAware(): Choose {
  // For clients whose history does not say where it ran. Replicas differ here only after a spill.
  const lastWorkers = new LRUCache<string, string>({
    maxSize: REMEMBERED_SESSIONS,
    sizeCalculation: () => 1,
    ttl: MEMORY_MS,
  });

  return (candidates, affinity) => {
    const { workerId, session, cacheKey, prefix } = affinity();
    const mean = candidates.reduce((sum, { load }) => sum + load, 0) / candidates.length;
    const within =
      ({ share, slack }: Bound) =>
      ({ load }: Candidate) =>
        load < Math.max(mean * share, mean + slack);

    const warmId = workerId ?? lastWorkers.get(session);
    const shared = cacheKey ?? prefix;
    const worker =
      candidates.filter(({ id }) => id === warmId).find(within(FOR_WARM)) ??
      // Sessions that share a beginning spill to different workers, each always to its own.
      [
        ...(shared ? ranked(candidates, shared).slice(0, 1) : []),
        ...ranked(candidates, session),
      ].find(within(FOR_NEW));

    if (worker) lastWorkers.set(session, worker.id);
    return worker;
  };
}
