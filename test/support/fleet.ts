import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { startCallsign } from "./callsign.ts";
import { textReply } from "./chat-frames.ts";
import { raw, status, toSse } from "./engine.ts";

/**
 * A mock worker that can be made ill, frozen, killed and revived. It says its name unless `answer` is set
 * to other frames, or to a function of the raw response and the request's body.
 */
export async function startWorker(name, changes = {}) {
  const worker = { name, models: ["test-model"], health: 200, answer: textReply(name), ...changes };
  const [posts, gets] = [[], []];

  const server = createServer(async (request, response) => {
    const { url, headers } = request;
    if (worker.isFrozen) return;
    if (request.method === "GET") {
      gets.push({ url, headers });
      const list = { data: worker.models.map((id) => ({ id })) };
      return (url === "/health" ? status(worker.health, "") : status(200, list))(response);
    }

    const body = await json(request);
    posts.push({ url, headers, body, at: performance.now(), closed: once(response, "close") });
    const { answer } = worker;
    return Array.isArray(answer) ? raw(toSse(answer))(response) : answer(response, body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();

  function kill() {
    server.closeAllConnections();
    server.close();
  }
  onTestFinished(kill);
  const revive = () => once(server.listen(port, "127.0.0.1"), "listening");
  return Object.assign(worker, { url: `http://127.0.0.1:${port}`, posts, gets, kill, revive });
}

export const startWorkers = (...names) => Promise.all(names.map((name) => startWorker(name)));

export const urlsOf = (workers) => workers.map(({ url }) => url);

/** The router in front of one upstream, "fleet", whose workers are called a, b, c and so on. */
export async function startFleet(count, { upstream, ...settings } = {}) {
  const workers = await startWorkers(..."abcdefgh".slice(0, count));
  const upstreams = [{ name: "fleet", urls: urlsOf(workers), ...upstream }];
  return { workers, callsign: await startCallsign({ upstreams, ...settings }) };
}

/** The value of the one series of a metric whose labels hold all of these texts. */
export async function metricOf(callsign, name, ...labels) {
  const lines = (await callsign.get("/metrics")).split("\n");
  const line = lines.find(
    (each) =>
      new RegExp(`^${name}[{ ]`).test(each) && labels.every((label) => each.includes(label)),
  );
  return line && Number(line.split(" ").at(-1));
}

/** Answers with each of these in turn, and then goes on with the last. */
export function inTurn(...answers) {
  return (response, body) => {
    const answer = answers.length > 1 ? answers.shift() : answers[0];
    return Array.isArray(answer) ? raw(toSse(answer))(response) : answer(response, body);
  };
}
