import { describe, expect } from "vitest";
import { eventually } from "../store/replicas.ts";
import { startCallsign } from "../support/callsign.ts";
import { expectSoundStream } from "../support/client.ts";
import { temporaryDatabase } from "../support/database.ts";
import { startEngine } from "../support/engine.ts";
import { describeWithPostgres } from "../support/postgres.ts";

export const pathOf = (id) => `/v1/responses/${id}`;

/** Declares a suite once for each database. It gets a way to make a new, empty one. */
export function describeOnBoth(name, defineSuite) {
  describe(`${name}, on SQLite`, () => defineSuite(async () => temporaryDatabase()));
  describeWithPostgres(`${name}, on PostgreSQL`, (server) =>
    defineSuite(() => server.freshDatabase()),
  );
}

/** Two routers with one database and one mock engine. */
export async function startReplicas(db, answers, settings = {}) {
  const engine = await startEngine(...answers);
  const here = await startReplica(db, engine, settings);
  return { db, engine, here, there: await startReplica(db, engine, settings) };
}

export async function startReplica(db, engine, { routerOptions, ...settings } = {}) {
  // These suites stop runs amid a call, which they can see only if it is not held back.
  const upstreams = [{ name: "mock", urls: [engine.url], stream_arguments: true }];
  const callsign = await startCallsign({ db, upstreams, ...settings }, { routerOptions });
  const streamPath = (id) => `${pathOf(id)}?stream=true`;

  return {
    ...callsign,
    start: (body) => callsign.create({ input: "Hi", background: true, ...body }),
    begin: (body) => callsign.open({ input: "Hi", background: true, ...body }),
    cancel: (id) => callsign.post(`${pathOf(id)}/cancel`),
    /** The whole stream, checked. */
    replay: (id) => callsign.request("GET", streamPath(id)),
    /** A stream that has been answered, and that nobody reads yet. */
    follow: (id, after) =>
      fetch(
        callsign.url + streamPath(id) + (after === undefined ? "" : `&starting_after=${after}`),
      ),
    ended: (id) =>
      eventually(async () => {
        const response = await callsign.get(pathOf(id));
        expect(["queued", "in_progress"]).not.toContain(response.status);
        return response;
      }),
  };
}

/** Checks a resumed stream together with the events that came before it, and returns them all. */
export async function joined(before, resumed) {
  const frames = before.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  return expectSoundStream(frames.join("") + (await resumed.text()));
}

export const idOf = (stream) => stream.events[0].response.id;
