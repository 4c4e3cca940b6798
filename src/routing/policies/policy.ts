import type { Affinity } from "../affinity.ts";
import type { PolicyName } from "../settings.ts";
import { cacheAware } from "./cache-aware.ts";
import { rankByHash } from "./rendezvous.ts";

/** What a policy needs to know about a worker. */
export interface PolicyCandidate {
  readonly id: string;
  readonly load: number;
}

export interface Policy {
  /** Picks the worker for a request. `candidates` must not be empty. */
  pick<Worker extends PolicyCandidate>(candidates: Worker[], affinity: () => Affinity): Worker;
}

/** The part that differs between policies: the choice among two or more workers. */
export type ChooseWorker = <Worker extends PolicyCandidate>(
  candidates: Worker[],
  affinity: () => Affinity,
) => Worker | undefined;

const POLICIES: Record<PolicyName, () => ChooseWorker> = {
  cache_aware: cacheAware,

  round_robin() {
    let turn = 0;
    return (candidates) => candidates[turn++ % candidates.length];
  },

  random: () => randomOf,

  least_load: () => (candidates) => {
    const least = Math.min(...candidates.map(({ load }) => load));
    return randomOf(candidates.filter(({ load }) => load === least));
  },

  power_of_two: () => (candidates) => {
    const one = randomOf(candidates);
    const other = randomOf(candidates.filter((each) => each !== one));
    return one && other && other.load < one.load ? other : one;
  },

  consistent_hashing: () => (candidates, affinity) => {
    const { cacheKey, session } = affinity();
    return rankByHash(candidates, cacheKey ?? session)[0];
  },
};

export function createPolicy(name: PolicyName): Policy {
  const choose = POLICIES[name]();
  return {
    pick(candidates, affinity) {
      const worker = candidates.length > 1 ? choose(candidates, affinity) : candidates[0];
      if (!worker) throw new Error("A policy was given no workers to pick from");
      return worker;
    },
  };
}

function randomOf<Worker>(candidates: Worker[]): Worker | undefined {
  return candidates[Math.floor(Math.random() * candidates.length)];
}
