import { inParallel } from "../../waiting.ts";
import { bodyFor, imageOf, inEachApi, many, requestOf } from "../bodies.ts";

/** Stores a turn that shows the model these images, and gives its id. */
function storeImages(client, turn, fields) {
  const { input } = bodyFor("responses", turn);
  return client.store("responses", { model: "quick", input, ...fields });
}

const followUp = (previous_response_id) =>
  requestOf("responses", { model: "slow", input: "Go on", previous_response_id });

export const HISTORIES = {
  screenshots: {
    async prepare({ client, size }) {
      const images = Array(5).fill(imageOf(size.bytes(1e6)));
      const ids = [];
      // Each chain begins differently, so that none shares its rows with another.
      await inParallel(many(size.count(130), String), 2, async (agent) => {
        ids.push(await storeImages(client, { texts: [`Agent ${agent}`], images }));
      });
      return ids;
    },
    run: ({ client }, ids) => client.together(ids.length, ids.map(followUp)),
  },

  "replayed-screenshots": {
    run({ client, size }) {
      const images = Array(5).fill(imageOf(size.bytes(1e6)));
      return client.together(size.count(130), inEachApi({ model: "slow", images }));
    },
  },

  "follow-ups": {
    async prepare({ client, size }) {
      let previous_response_id;
      for (let turn = 0; turn < 4; turn++) {
        const images = [imageOf(size.bytes(10e6))];
        previous_response_id = await storeImages(client, { images }, { previous_response_id });
      }
      return previous_response_id;
    },
    run: ({ client }, id) => client.together(12, [followUp(id)]),
  },
};
