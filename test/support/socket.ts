import { once } from "node:events";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { checkStream } from "../../src/check/check-stream.ts";
import { startWithEngine } from "./callsign.ts";

const isTerminal = ({ type }) => /^response\.(completed|incomplete|failed)$/.test(type);
const isRefusal = (frame) => frame.type === "error" && "status" in frame;

/**
 * Holds each response among a socket's frames to the checker, which also shows that no two were
 * mixed. The last may lack its end. Returns the events of each.
 */
export function expectSoundFrames(frames) {
  const streams = [[]];
  for (const frame of frames) {
    if (isRefusal(frame) || frame.type.startsWith("response.steer.")) continue;
    streams.at(-1).push(frame);
    if (isTerminal(frame)) streams.push([]);
  }

  const unfinished = streams.pop();
  for (const events of streams) expect(checkStream(events), "the checker's findings").toEqual([]);
  expect(checkStream(unfinished).filter(({ event }) => event < unfinished.length)).toEqual([]);
  return streams;
}

function dial(url, { key, headers, path = "/v1/responses", ...options } = {}) {
  const authorization = key && { authorization: `Bearer ${key}` };
  const address = url.replace("http", "ws") + path;
  return new WebSocket(address, { headers: { ...authorization, ...headers }, ...options });
}

/** The HTTP reply to a handshake that is refused. */
export async function refusedHandshake(url, options) {
  const [, reply] = await once(dial(url, options), "unexpected-response");
  return { status: reply.statusCode, headers: reply.headers, ...(await json(reply)).error };
}

/** A WebSocket to the router at `url`, for one test. Every response on it is checked. */
export async function openSocket(url, options) {
  const raw = dial(url, options);
  const frames = [];
  let read = 0;
  let wake = () => {};

  raw.on("message", (data) => {
    frames.push(JSON.parse(data));
    wake();
  });
  const closed = new Promise((resolve) => raw.once("close", resolve));
  void closed.then(() => wake());
  const [[handshake]] = await Promise.all([once(raw, "upgrade"), once(raw, "open")]);
  onTestFinished(() => {
    raw.terminate();
    expectSoundFrames(frames);
  });

  async function next() {
    while (read === frames.length) {
      if (raw.readyState === raw.CLOSED) throw new Error(`Closed after ${JSON.stringify(frames)}`);
      await new Promise((resolve) => {
        wake = resolve;
      });
    }
    return frames[read++];
  }

  async function find(test) {
    for (;;) {
      const frame = await next();
      if (test(frame)) return frame;
    }
  }

  const send = (frame) => raw.send(JSON.stringify(frame));
  const create = (body) => send({ type: "response.create", model: "test-model", ...body });

  /** Reads on to the end of a response, and returns it. */
  async function end() {
    const frame = await find((each) => isTerminal(each) || isRefusal(each));
    expect(frame.error, "a refusal").toBeUndefined();
    return frame.response;
  }

  return {
    raw,
    frames,
    headers: handshake.headers,
    /** Settles with the close code. */
    closed,
    next,
    /** Reads on to the next frame of this type. */
    until: (type) => find((frame) => frame.type === type),
    end,
    send,
    create,
    steer: (id, input) => send({ type: "response.steer", previous_response_id: id, input }),

    turn(body) {
      create(body);
      return end();
    },
    /** Creates a response, and returns its id as soon as it has begun. */
    async begin(body) {
      create(body);
      return (await find(({ type }) => type === "response.created")).response.id;
    },
    /** Sends a create, and returns the very next frame, which has to refuse it. */
    async refused(body) {
      create(body);
      const frame = await next();
      expect(frame).toMatchObject({ type: "error", status: expect.any(Number) });
      return { status: frame.status, ...frame.error };
    },
    /** Settles once the router has read all that was sent before. */
    async delivered() {
      raw.ping();
      await once(raw, "pong");
    },
  };
}

/** The router in front of one mock engine, and a socket with its first key. */
export async function startWithSocket(answers, settings = {}) {
  const started = await startWithEngine(answers, settings);
  const socket = await openSocket(started.callsign.url, { key: settings.keys?.[0].key });
  return { ...started, socket };
}
