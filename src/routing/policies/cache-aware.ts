import type { Candidate, Choose } from "./policy.ts";
import { ranked } from "./rendezvous.ts";

/** A load is too high when it is both `share` times the mean and `excess` more than the mean. */
interface Bound {
  share: number;
  excess: number;
}

/** Loads swing from moment to moment, and a cache is not given up for a small swing. */
const AT_ONCE: Bound = { share: 1.35, excess: 4 };
const LASTING: Bound = { share: 1.15, excess: 0.5 };

/** Below this recent load of all workers together, there is nothing to balance. */
const QUIET_LOAD = 2;

/** The recent load is a mean over about this many requests. */
const SMOOTHING = 256;

/**
 * Keeps a request on the worker that has its beginning in its cache, unless that is overloaded.
 * It remembers no request, so replicas agree: a history names its worker, or a hash does.
 */
export function cacheAware(): Choose {
  const recent = new WeakMap<Candidate, number>();
  const recentOf = (worker: Candidate) => recent.get(worker) ?? 0;

  return (candidates, affinity) => {
    for (const worker of candidates) {
      recent.set(worker, recentOf(worker) + (worker.load - recentOf(worker)) / SMOOTHING);
    }
    const meanOf = (loads: number[]) => loads.reduce((sum, load) => sum + load) / loads.length;
    const mean = meanOf(candidates.map(({ load }) => load));
    const recentMean = meanOf(candidates.map(recentOf));
    const isQuiet = recentMean * candidates.length < QUIET_LOAD;

    const hasRoom = ({ load }: Candidate) => !exceeds(load, mean, AT_ONCE);
    const isStrained = (worker: Candidate) =>
      !isQuiet &&
      exceeds(worker.load, mean, LASTING) &&
      exceeds(recentOf(worker), recentMean, LASTING);

    const { workerId, isFirstTurn, session, cacheKey, prefix } = affinity();
    const warm = candidates.find(({ id }) => id === workerId);
    if (warm) {
      // This session stays wherever it is moved to, so it is the one to even out a lasting load.
      const fits = (worker: Candidate) => hasRoom(worker) && !isStrained(worker);
      return fits(warm) ? warm : ranked(candidates, session).find(fits);
    }

    // A session outlasts the moment at which it is placed, so a moment's room is not enough. Nor
    // can a later turn tell whether there was room then: in a busy fleet it goes by its own hash.
    const draws = (worker: Candidate) => isQuiet || (isFirstTurn && recentOf(worker) <= recentMean);
    const shared = cacheKey ?? prefix;
    const home = shared ? ranked(candidates, shared)[0] : undefined;
    if (home && hasRoom(home) && (cacheKey || draws(home))) return home;

    return ranked(candidates, session).find(hasRoom);
  };
}

function exceeds(load: number, mean: number, { share, excess }: Bound): boolean {
  return load >= Math.max(mean * share, mean + excess);
}
