import { setTimeout as pause } from "node:timers/promises";
import { bodyFor, imageOf, inEachApi, many } from "../bodies.ts";

// These come from a tenant that may run one request at a time, which must not let it hold the rest.
const tenant = "narrow";

const HOLD_MS = 5000;

const largeTurn = ({ bytes }, length) => ({
  model: "quick",
  images: Array(3).fill(imageOf(bytes(length / 3))),
});

export const HOLDING = {
  "large-bodies": {
    run({ client, size }) {
      const turn = largeTurn(size, 30e6);
      const requests = [
        ...inEachApi(turn),
        ...inEachApi({ ...turn, tools: [] }).slice(-1),
        ...inEachApi(turn, { isCompressed: true }),
      ];
      return client.together(24, requests, { tenant });
    },
  },

  "unfinished-uploads": {
    run: ({ client, size }) =>
      client.together(40, inEachApi(largeTurn(size, 30e6)), { tenant, holdsFor: size.ms(HOLD_MS) }),
  },

  "idle-sockets": {
    async run({ client, size }) {
      const create = { type: "response.create", ...bodyFor("responses", largeTurn(size, 20e6)) };
      const message = Buffer.from(JSON.stringify(create));
      const send = () => client.sendOnSocket(message, { tenant });

      for (let sockets = 0; sockets < size.count(25); sockets++) await send();
      await Promise.all(many(size.count(25), send));
      await pause(size.ms(1000));
    },
  },

  "unread-gets": {
    async prepare({ client, size }) {
      const { input } = bodyFor("responses", largeTurn(size, 30e6));
      const response = await client.store("responses", { model: "quick", input }, { tenant });
      const conversation = await client.store("conversations", { items: input }, { tenant });
      return [`responses/${response}/input_items`, `conversations/${conversation}/items`];
    },
    run({ client, size }, paths) {
      const gets = paths.map((path) => ({ path }));
      return client.together(20, gets, { tenant, holdsFor: size.ms(HOLD_MS) });
    },
  },
};
