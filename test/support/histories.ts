import { openSocket } from "./socket.ts";

/** Each turn names the response before it. */
function chained(send) {
  let previous_response_id;
  return async (body) => {
    const response = await send({ ...body, previous_response_id });
    previous_response_id = response.id;
    return response;
  };
}

const streamed = (callsign, fields) => async (body) =>
  (await callsign.stream({ ...body, ...fields })).response;

/**
 * Each way in which a client keeps a history, for `describe.each`. `begin` gives a function that
 * takes a request with only the new items as its `input`, and returns the response.
 */
export const HISTORIES = [
  { history: "a chain", begin: async (callsign) => chained(callsign.create) },
  {
    history: "a conversation",
    async begin(callsign) {
      const { id } = await callsign.post("/v1/conversations", {});
      return streamed(callsign, { conversation: id });
    },
  },
  {
    history: "a replay",
    async begin(callsign) {
      const items = [];
      return async (body) => {
        items.push(...body.input);
        const response = await streamed(callsign, { store: false, input: items })(body);
        items.push(...response.output);
        return response;
      };
    },
  },
  {
    history: "a WebSocket's memory",
    async begin(callsign) {
      const socket = await openSocket(callsign.url);
      return chained((body) => socket.turn({ ...body, store: false }));
    },
  },
  {
    history: "a background chain",
    begin: async (callsign) => chained(streamed(callsign, { background: true })),
  },
];
