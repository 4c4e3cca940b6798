export const SSE = { "content-type": "text/event-stream" };

const midway = (then) => (response, half, dice) =>
  response.writeHead(200, SSE).write(half, () => then(response, dice));

const reset = ({ socket }) => socket?.resetAndDestroy();

/** What an upstream does in place of its reply, of which `half` is the beginning. */
export const UPSTREAM_FAULTS = {
  "upstream stalls at once": () => {},
  "upstream stalls midway": midway(() => {}),
  "upstream resets at once": reset,
  "upstream resets midway": midway(reset),
  "upstream ends midway": midway((response) => response.end()),
  "upstream answers 500": (response, _, dice) => response.writeHead(500).end(dice.bytes(200)),
  "upstream sends no HTTP": ({ socket }, _, dice) => socket?.end(dice.bytes(200)),
  "upstream sends garbage": (response, _, dice) =>
    response.writeHead(200, SSE).end(dice.bytes(2000)),
  "upstream sends garbage midway": midway((response, dice) => {
    response.write("data: ");
    response.write(dice.bytes(200));
    response.end("\n\ndata: [DONE]\n\n");
  }),
};
