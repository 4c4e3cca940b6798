import type { Affinity } from "../affinity.ts";
import type { PolicyName } from "../settings.ts";
import { cacheAware } from "./cache-aware.ts";
import { ranked } from "./rendezvous.ts";

export interface Candidate {
  readonly id: string;
  readonly load: number;
}

export interface Policy {
  /** There is at least one candidate. */
  pick<Worker extends Candidate>(candidates: Worker[], affinity: () => Affinity): Worker;
}

/** A policy's own part: the choice among two or more. */
export type Choose = <Worker extends Candidate>(
  candidates: Worker[],
  affinity: () => Affinity,
) => Worker | undefined;

const POLICIES: Record<PolicyName, () => Choose> = {
  cache_aware: cacheAware,

  round_robin() {
    let turn = 0;
    return (candidates) => candidates[turn++ % candidates.length];
  },

  random: () => anyOf,

  least_load: () => (candidates) => {
    const least = Math.min(...candidates.map(({ load }) => load));
    return anyOf(candidates.filter(({ load }) => load === least));
  },

  power_of_two: () => (candidates) => {
    const one = anyOf(candidates);
    const other = anyOf(candidates.filter((each) => each !== one));
    return one && other && other.load < one.load ? other : one;
  },

  consistent_hashing: () => (candidates, affinity) => {
    const { cacheKey, session } = affinity();
    return ranked(candidates, cacheKey ?? session)[0];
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

function anyOf<Worker>(candidates: Worker[]): Worker | undefined {
  return candidates[Math.floor(Math.random() * candidates.length)];
}
