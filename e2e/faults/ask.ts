import { request } from "node:http";
import { authorizationOf } from "./tenants.ts";
import { PATIENCE_MS } from "./waiting.ts";

/**
 * One request to one life of the router. It gives what arrived, and `isCut` unless that was all.
 * `manner` makes a bad client: one that `sendsHalf`, `leavesAfterMs`, `leavesAt` a pattern, or
 * reads nothing until `deafUntil` settles.
 */
export function ask({ origin, agent }, path, body, { method, ...manner } = {}) {
  const bytes = body && Buffer.from(JSON.stringify(body));
  const headers = {
    ...authorizationOf("agents"),
    ...(bytes && { "content-type": "application/json", "content-length": bytes.length }),
  };
  const outgoing = request(`${origin}/v1/${path}`, {
    method: method ?? (body ? "POST" : "GET"),
    agent,
    headers,
  });
  const reply = { status: undefined, text: "", isCut: true, hasHung: false };
  const leave = () => outgoing.destroy();

  const timer = setTimeout(() => {
    reply.hasHung = manner.leavesAfterMs === undefined;
    leave();
  }, manner.leavesAfterMs ?? PATIENCE_MS);

  function hear(text) {
    reply.text += text;
    const match = manner.leavesAt?.exec(reply.text);
    if (!match) return;
    reply.text = reply.text.slice(0, match.index + match[0].length);
    leave();
  }

  if (manner.sendsHalf) outgoing.write(bytes.subarray(0, bytes.length / 2), leave);
  else outgoing.end(bytes);

  return new Promise((resolve) => {
    outgoing.on("error", () => {});
    outgoing.once("close", () => reply.status === undefined && resolve(reply));
    outgoing.once("response", (incoming) => {
      reply.status = incoming.statusCode;
      incoming.setEncoding("utf8").on("data", hear);
      incoming.once("close", () => {
        reply.isCut = !incoming.complete || Boolean(manner.leavesAt?.test(reply.text));
        resolve(reply);
      });

      if (!manner.deafUntil || reply.status !== 200) return;
      incoming.pause();
      manner.deafUntil.then(() => incoming.resume());
    });
  }).finally(() => clearTimeout(timer));
}
