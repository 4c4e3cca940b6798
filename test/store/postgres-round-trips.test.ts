import { expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { describeWithPostgres } from "../support/postgres.ts";
import { startNetwork } from "./replicas.ts";

describeWithPostgres("the round trips to PostgreSQL", (server) => {
  it("are 2 for a plain turn, 3 for a chain's and 5 for a conversation's", async () => {
    const network = await startNetwork(await server.freshDatabase());
    const { callsign } = await startWithEngine([textReply()], { db: network.url });
    const { id: conversation } = await callsign.post("/v1/conversations", {});
    let last;

    /** Timers, such as the renewal of leases, may add to a count, so the least of several counts. */
    async function tripsOf(bodyOf) {
      const counts = [];
      for (let turn = 0; turn < 4; turn++) {
        const body = await bodyOf();
        const before = network.roundTrips;
        last = await callsign.create({ input: "Hi", ...body });
        counts.push(network.roundTrips - before);
      }
      return Math.min(...counts);
    }
    const startChain = async () => (await callsign.create({ input: "Hi" })).id;

    expect({
      plain: await tripsOf(() => ({})),
      long: await tripsOf(() => ({ input: "A long question. ".repeat(200) })),
      uncachedChain: await tripsOf(async () => ({ previous_response_id: await startChain() })),
      chain: await tripsOf(() => ({ previous_response_id: last.id })),
      conversation: await tripsOf(() => ({ conversation })),
    }).toEqual({ plain: 2, long: 2, uncachedChain: 3, chain: 3, conversation: 5 });
  });
});
