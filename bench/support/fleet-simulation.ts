/** Agents on a fleet, in simulated time. The policies and what they are told are the real ones. */
import { affinityOfTurn } from "../../src/routing/affinity.ts";
import { createPolicy } from "../../src/routing/policies/policy.ts";

const WORKERS = 8;
const REPLICAS = 2;

/** Most agents are of one kind, and so begin with one long text. */
const PREFACES = [0, 0, 0, 0, 0, 0, 1, 1, 1, 2].map((kind) => `Agent ${kind}. `.repeat(1000));

/** How a client keeps its history, which decides what a replica can know of its last turn. */
export const CLIENTS = {
  "stored history": { isStored: true },
  "replayed, with prompt_cache_key": { hasCacheKey: true },
  "replayed, with nothing": {},
};

export function simulate({ policy, client, agents, turns = 40_000, seed = 1 }) {
  const random = seeded(seed);
  const spread = (median: number, sigma: number) =>
    median *
    Math.exp(sigma * Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random()));

  // Each replica sees only the load that it has sent itself.
  const replicas = Array.from({ length: REPLICAS }, () => ({
    policy: createPolicy(policy),
    workers: Array.from({ length: WORKERS }, (_, index) => ({
      id: `worker-${index}`,
      index,
      load: 0,
    })),
  }));
  const busySeconds = Array(WORKERS).fill(0);
  const tally = { turns: 0, followUps: 0, warm: 0, sessions: 0 };
  const events: { at: number; run(now: number): void }[] = [];

  function schedule(at: number, run: (now: number) => void) {
    events.splice(events.findLastIndex((event) => event.at > at) + 1, 0, { at, run });
  }

  function newSession() {
    const task = `Task ${tally.sessions++}`;
    const preface = PREFACES[Math.floor(random() * PREFACES.length)];
    return { task, preface, turnsLeft: Math.ceil(spread(15, 0.8)), last: undefined };
  }

  function takeTurn(session, now: number) {
    if (tally.turns++ >= turns) return;
    const replica = replicas[Math.floor(random() * REPLICAS)];
    const worker = replica.policy.pick(replica.workers, () => affinityOf(session, CLIENTS[client]));
    const isWarm = session.last === worker.id;
    tally.followUps += Number(session.last !== undefined);
    tally.warm += Number(isWarm);

    // A turn takes longer on a busy worker, and longer again without its cache.
    const load = replicas.reduce((sum, { workers }) => sum + workers[worker.index].load, 0);
    const seconds = (spread(4, 0.8) + (isWarm ? 0 : 2)) * (1 + load / 32);
    busySeconds[worker.index] += seconds;
    session.last = worker.id;
    worker.load++;

    schedule(now + seconds, (ended) => {
      worker.load--;
      const next = --session.turnsLeft > 0 ? session : newSession();
      schedule(ended + spread(1.5, 1), (then) => takeTurn(next, then));
    });
  }

  for (let agent = 0; agent < agents; agent++)
    schedule(random() * 10, (now) => takeTurn(newSession(), now));
  for (let event = events.pop(); event; event = events.pop()) event.run(event.at);

  const mean = busySeconds.reduce((sum, each) => sum + each) / WORKERS;
  return { warm: tally.warm / tally.followUps, busiest: Math.max(...busySeconds) / mean };
}

function affinityOf({ task, preface, last }, { isStored, hasCacheKey }) {
  const question = { type: "message", role: "user", content: [{ type: "input_text", text: task }] };
  const answer = { type: "model", entries: [{ native: isStored ? { worker: last } : undefined }] };
  return affinityOfTurn({
    request: { instructions: preface, prompt_cache_key: hasCacheKey ? task : undefined },
    steps: [{ type: "input", item: question }, ...(last ? [answer] : [])],
    tools: [],
  });
}

/** Park and Miller's generator, which never gives 0. */
function seeded(seed: number): () => number {
  const modulus = 2 ** 31 - 1;
  let state = seed;
  return () => {
    state = (state * 48_271) % modulus;
    return state / modulus;
  };
}
