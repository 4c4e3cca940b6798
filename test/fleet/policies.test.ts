import { describe, expect, it } from "vitest";
import { CLIENTS, simulate } from "../../bench/support/fleet-simulation.ts";
import { startCallsign } from "../support/callsign.ts";
import { finish, say } from "../support/chat-frames.ts";
import { temporaryDatabase } from "../support/database.ts";
import { held } from "../support/engine.ts";
import { startFleet, startWorkers, urlsOf } from "../support/fleet.ts";
import { assistant, textOf, user } from "../support/items.ts";

const LONG = "You are a careful agent. ".repeat(200);

async function answerers(count, ask) {
  const names = [];
  for (let turn = 0; turn < count; turn++) names.push(textOf(await ask(turn)));
  return names;
}

/** Opens a stream that stays open, and returns the name of the worker that has it. */
async function occupy(callsign, body) {
  const stream = await callsign.open({ input: "Wait", ...body });
  return (await stream.until("response.output_text.delta")).delta;
}

function holdOnWait(workers) {
  for (const worker of workers) {
    const frames = [say(worker.name), ...finish()];
    worker.answer = (response, { messages }) => {
      const answer = held(frames.slice(0, 1), frames.slice(1));
      if (messages.at(-1).content !== "Wait") answer.release();
      return answer(response);
    };
  }
}

describe("the policy", () => {
  it("round_robin takes the workers in turn", async () => {
    const { callsign } = await startFleet(3, { upstream: { policy: "round_robin" } });
    expect(await answerers(6, () => callsign.create({ input: "Hi" }))).toEqual([..."abcabc"]);
  });

  it.each(["random", "least_load", "power_of_two"])("%s uses every idle worker", async (policy) => {
    const { callsign } = await startFleet(2, { upstream: { policy } });
    expect(new Set(await answerers(40, () => callsign.create({ input: "Hi" }))).size).toBe(2);
  });

  it.each(["least_load", "power_of_two"])("%s avoids a busy worker", async (policy) => {
    const { callsign, workers } = await startFleet(2, { upstream: { policy } });
    holdOnWait(workers);
    const busy = await occupy(callsign);
    expect(await answerers(10, () => callsign.create({ input: "Hi" }))).not.toContain(busy);
  });

  it("consistent_hashing moves only the keys of a worker that has died", async () => {
    const { callsign, workers } = await startFleet(4, {
      upstream: { policy: "consistent_hashing" },
    });
    const ask = (key) => callsign.create({ input: `${Math.random()}`, prompt_cache_key: `${key}` });
    const before = await answerers(40, ask);
    workers.find(({ name }) => name === before[0]).kill();
    const after = await answerers(40, ask);

    expect(new Set(before).size).toBeGreaterThan(1);
    expect(after.map((name, key) => name === before[key])).toEqual(
      before.map((name) => name !== before[0]),
    );
  });
});

describe("the default policy, cache_aware, on two replicas", () => {
  async function start() {
    const workers = await startWorkers(..."abcd");
    const db = temporaryDatabase();
    const replicas = [
      await startCallsign({ db, upstreams: [{ urls: urlsOf(workers) }] }),
      await startCallsign({ db, upstreams: [{ urls: urlsOf(workers).toReversed() }] }),
    ];
    return { workers, replicas, ask: (turn, body) => replicas[turn % 2].create(body) };
  }

  const SESSIONS = {
    "a chain": () => (turn, last) => ({
      input: `Turn ${turn}`,
      instructions: `${turn}`,
      previous_response_id: last?.id,
    }),
    "a conversation":
      ({ id }) =>
      (turn) => ({ input: `Turn ${turn}`, conversation: id }),
    "a prompt_cache_key": () => (turn) => ({ input: `Turn ${turn}`, prompt_cache_key: "team" }),
    "a long shared prefix": () => (turn) => ({ input: `Turn ${turn}`, instructions: LONG }),
    "a replayed history": () => (turn) => ({
      store: false,
      input: [
        user("Hi"),
        ...Array(turn)
          .fill([assistant("Yes?"), user("Go on")])
          .flat(),
      ],
    }),
  };

  it.each(Object.keys(SESSIONS))("keeps %s on one worker", async (kind) => {
    const { replicas, ask } = await start();
    const bodyOf = SESSIONS[kind](await replicas[0].post("/v1/conversations", {}));
    let last;
    const names = await answerers(8, async (turn) => {
      last = await ask(turn, bodyOf(turn, last));
      return last;
    });
    expect(new Set(names).size).toBe(1);
  });

  it("spreads requests that share nothing", async () => {
    const { ask } = await start();
    expect(new Set(await answerers(60, (turn) => ask(turn, { input: `Task ${turn}` }))).size).toBe(
      4,
    );
  });

  it("moves a chain off an overloaded worker, and then every replica follows it", async () => {
    const { workers, replicas, ask } = await start();
    holdOnWait(workers);
    const first = await ask(0, { input: "Hi" });
    const next = { previous_response_id: first.id, input: "Go on" };

    const occupied = [];
    for (let count = 0; count < 6; count++)
      occupied.push(await occupy(replicas[0], { previous_response_id: first.id }));
    expect(occupied).toEqual(Array(6).fill(textOf(first)));

    const moved = await ask(0, next);
    const followed = await ask(1, { ...next, previous_response_id: moved.id });
    expect(textOf(moved)).not.toBe(textOf(first));
    expect(textOf(followed)).toBe(textOf(moved));
  });

  it.each(Object.keys(CLIENTS))(
    "keeps agents warm and the load even, in simulation, with history %s",
    (client) => {
      const { warm, busiest } = simulate({
        policy: "cache_aware",
        client,
        agents: 64,
      });
      expect(warm).toBeGreaterThanOrEqual(0.9);
      expect(busiest).toBeLessThanOrEqual(1.3);
    },
  );
});
