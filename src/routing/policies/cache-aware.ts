import type { ChooseWorker, PolicyCandidate } from "./policy.ts";
import { rankByHash } from "./rendezvous.ts";

/** A load is too high when it is both `share` times the mean and `excess` more than the mean. */
interface LoadBound {
  share: number;
  excess: number;
}

/**
 * The bound on a worker's current load. It is loose, so that a brief spike does not cost a cache.
 */
const MOMENTARY: LoadBound = { share: 1.35, excess: 4 };
/** The tighter bound for a load that is high both now and in the moving average. */
const SUSTAINED: LoadBound = { share: 1.15, excess: 0.5 };

/** While the recent load of all workers together is below this, there is nothing to balance. */
const QUIET_LOAD = 2;

/** The recent load is a moving average over about this many requests. */
const SMOOTHING = 256;

/**
 * Sends a request to the worker that has its prefix cached, unless that worker is overloaded. It
 * remembers no request: the history names the worker, or a hash picks it. So every replica makes
 * the same choice.
 */
export function cacheAware(): ChooseWorker {
  const recent = new WeakMap<PolicyCandidate, number>();
  const recentOf = (worker: PolicyCandidate) => recent.get(worker) ?? 0;

  return (candidates, affinity) => {
    for (const worker of candidates) {
      recent.set(worker, recentOf(worker) + (worker.load - recentOf(worker)) / SMOOTHING);
    }
    const meanOf = (loads: number[]) => loads.reduce((sum, load) => sum + load) / loads.length;
    const mean = meanOf(candidates.map(({ load }) => load));
    const recentMean = meanOf(candidates.map(recentOf));
    const isQuiet = recentMean * candidates.length < QUIET_LOAD;

    const hasRoom = ({ load }: PolicyCandidate) => !exceeds(load, mean, MOMENTARY);
    const isOverloaded = (worker: PolicyCandidate) =>
      !isQuiet &&
      exceeds(worker.load, mean, SUSTAINED) &&
      exceeds(recentOf(worker), recentMean, SUSTAINED);

    const { workerId, isFirstTurn, session, cacheKey, prefix } = affinity();
    const warm = candidates.find(({ id }) => id === workerId);
    if (warm) {
      // A session whose history names its worker stays wherever it is moved, so moving it is the
      // way to even out a sustained overload.
      const fits = (worker: PolicyCandidate) => hasRoom(worker) && !isOverloaded(worker);
      return fits(warm) ? warm : rankByHash(candidates, session).find(fits);
    }

    // A session lasts, so it joins a shared prefix's worker only if that worker's recent load is
    // low too. A later turn cannot tell what the load was then, so in a busy fleet it goes by the
    // session's own hash.
    const attractsSessions = (worker: PolicyCandidate) =>
      isQuiet || (isFirstTurn && recentOf(worker) <= recentMean);
    const shared = cacheKey ?? prefix;
    const home = shared ? rankByHash(candidates, shared)[0] : undefined;
    if (home && hasRoom(home) && (cacheKey || attractsSessions(home))) return home;

    return rankByHash(candidates, session).find(hasRoom);
  };
}

function exceeds(load: number, mean: number, { share, excess }: LoadBound): boolean {
  return load >= Math.max(mean * share, mean + excess);
}
