import { once } from "node:events";
import { Agent, request } from "node:http";
import { setTimeout as pause } from "node:timers/promises";
import { openSocket, TERMINAL_EVENT } from "../ask-on-socket.ts";
import { authorizationOf } from "../tenants.ts";
import { eventually, PATIENCE_MS } from "../waiting.ts";
import { requestOf } from "./bodies.ts";
import { judge } from "./judge.ts";

/** Of a reply, only this much of each end is kept. */
const KEPT_LENGTH = 2000;
const FAILURE_EVENT = /(?:^|\n)(?:event: error\ndata: |data: (?=\{"error"))(.*)/;
const RETRY_MS = 200;

/** The client of one load. It judges every reply, and counts the outcomes. */
export class LoadClient {
  counts = { served: 0, shed: 0, refused: 0 };
  #world;
  #load;
  #agent = new Agent({ keepAlive: true });
  #sockets = [];

  constructor(world, load) {
    this.#world = world;
    this.#load = load;
  }

  /**
   * Sends a request made by `requestOf`, or a GET. `holdsFor` makes a client that sends all of its body
   * but the end, or reads none of its reply, and leaves after so many milliseconds.
   */
  async send({ method, path, bytes, headers }, { tenant = "heavy", holdsFor } = {}) {
    const life = this.#world.router.current;
    const outgoing = request(`${life.origin}/v1/${path}`, {
      method: method ?? (bytes ? "POST" : "GET"),
      agent: this.#agent,
      headers: {
        ...authorizationOf(tenant),
        ...(bytes && { "content-type": "application/json", "content-length": bytes.length }),
        ...headers,
      },
    });
    const reply = { path, tenant, start: "", end: "", isWhole: false };
    const timer = setTimeout(() => {
      reply.hasLeft = holdsFor !== undefined;
      outgoing.destroy(new Error("It never ended."));
    }, holdsFor ?? PATIENCE_MS);

    if (bytes && holdsFor) outgoing.write(bytes.subarray(0, -1));
    else outgoing.end(bytes);

    await new Promise((resolve) => {
      outgoing.on("error", ({ message }) => {
        reply.problem = message;
        resolve();
      });
      outgoing.once("response", (incoming) => {
        reply.status = incoming.statusCode;
        reply.retryAfter = incoming.headers["retry-after"];
        incoming.once("close", () => {
          reply.isWhole = incoming.complete;
          resolve();
        });
        if (!holdsFor || reply.status !== 200)
          incoming.setEncoding("utf8").on("data", (text) => keepEnds(reply, text));
      });
    });
    clearTimeout(timer);
    if (holdsFor) outgoing.destroy();
    return this.#judge(life, reply);
  }

  /** Sends each of these requests in turn, until so many are under way, and waits for them all. */
  together(count, requests, options) {
    const sends = Array.from({ length: count }, (_, at) =>
      this.send(requests[at % requests.length], options),
    );
    return Promise.all(sends);
  }

  /** Sends a request again for as long as it is shed, and gives the id of what it has stored. */
  store(path, body, options) {
    return this.storeBy(requestOf(path, body), options);
  }

  async storeBy(stored, options) {
    let reply;
    await eventually(async () => {
      reply = await this.send(stored, options);
      return reply.outcome !== "shed";
    }, RETRY_MS);
    if (reply.outcome === "served") return /"id":"([\w-]+)"/.exec(reply.start)[1];
    throw new Error(`A request that must be served was not: ${JSON.stringify(reply)}`);
  }

  /** Takes one turn on a new WebSocket, which then stays open until the load ends. */
  async sendOnSocket(message, { tenant = "heavy" } = {}) {
    const life = this.#world.router.current;
    const socket = openSocket(life.origin, tenant);
    const reply = { path: "responses", tenant, start: "", isWhole: false };
    this.#sockets.push(socket);

    const answered = new Promise((resolve) => {
      const end = (fields) => resolve(Object.assign(reply, { isWhole: true }, fields));
      socket.once("open", () => socket.send(message, { binary: false }));
      socket.once("unexpected-response", (_, { statusCode, headers }) =>
        end({ status: statusCode, retryAfter: headers["retry-after"] }),
      );
      // 1013 is the close code for "try again later".
      socket.once("close", (code) =>
        end(code === 1013 ? { status: 503, retryAfter: "1" } : { isWhole: false, code }),
      );
      socket.on("message", (data) => {
        const { type, status, error } = JSON.parse(data);
        const start = String(data.subarray(0, KEPT_LENGTH));
        if (status) end({ status, start, retryAfter: retryAfterOf(error) });
        else if (type === "error") reply.failure = start;
        else if (TERMINAL_EVENT.test(type)) end({ status: 200 });
      });
    });
    await Promise.race([answered, pause(PATIENCE_MS, undefined, { ref: false })]);
    return this.#judge(life, reply);
  }

  async hangUp() {
    this.#agent.destroy();
    const open = this.#sockets.splice(0).filter((each) => each.readyState === each.OPEN);
    for (const socket of open) socket.terminate();
    await Promise.all(open.map((socket) => once(socket, "close")));
  }

  #judge(life, reply) {
    const { outcome, problem } = life.wasKilled || !life.isAlive ? {} : judge(reply, this.#load);
    if (outcome) this.counts[outcome]++;
    if (problem) this.#world.ledger.violated("reply", `${this.#load.name}: ${problem}`, reply);
    return { ...reply, outcome };
  }
}

function keepEnds(reply, text) {
  const latest = reply.end + text;
  if (reply.start.length < KEPT_LENGTH) reply.start = (reply.start + text).slice(0, KEPT_LENGTH);
  reply.failure ??= FAILURE_EVENT.exec(latest)?.[1].slice(0, KEPT_LENGTH);
  reply.end = latest.slice(-KEPT_LENGTH);
}

function retryAfterOf({ headers = {} }) {
  return new Headers(headers).get("retry-after") ?? undefined;
}
