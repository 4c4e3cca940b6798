import { createParser } from "eventsource-parser";
import { expect } from "vitest";
import { checkSse } from "../../src/check/check-sse.ts";

const FORMATS = { responses: "responses", messages: "messages", "chat/completions": "chat" };

/**
 * Holds a stream of ours to every rule of the checker, and returns its events. If the request's
 * `path` is given, the stream must be of that route's API.
 */
export function expectSoundStream(text, path = "") {
  const [route] = /responses|messages|chat\/completions/.exec(path) ?? [];
  const { events, findings } = checkSse(text, FORMATS[route]);
  expect(findings, "the stream checker's findings").toEqual([]);
  return events;
}

/** A plain HTTP client for the router at `url`. Every stream that it reads is checked. */
export function clientFor(url, key) {
  function send(method, path, body, options = {}) {
    const isRaw = typeof body === "string" || Buffer.isBuffer(body);
    return fetch(url + path, {
      method,
      body: isRaw ? body : JSON.stringify(body),
      signal: options.signal,
      headers: {
        ...(body !== undefined && { "content-type": "application/json" }),
        ...(key && { authorization: `Bearer ${key}` }),
        ...options.headers,
      },
    });
  }

  /**
   * Gives `events` for a stream of any API, with the terminal `response` if it is of Responses, and
   * `body` for anything else. With the option `isRelayed`, the stream is a mock engine's own bytes,
   * which are not Callsign's to answer for.
   */
  async function request(method, path, sent, options = {}) {
    const reply = await send(method, path, sent, options);
    const { status, headers } = reply;
    const text = await reply.text();

    if (headers.get("content-type")?.startsWith("text/event-stream")) {
      const events = options.isRelayed ? checkSse(text).events : expectSoundStream(text, path);
      return { status, headers, text, events, response: events.at(-1)?.response };
    }
    const body = /json(;|$)/.test(headers.get("content-type")) ? JSON.parse(text) : text;
    return { status, headers, text, body, error: body.error ?? undefined };
  }

  async function ok(...parameters) {
    const reply = await request(...parameters);
    expect(reply.status, reply.text).toBe(200);
    return reply;
  }

  const turn = (body) => ({ model: "test-model", ...body });

  return {
    request,
    /** These three expect a 200, and return its body. */
    get: async (path) => (await ok("GET", path)).body,
    post: async (path, body) => (await ok("POST", path, body)).body,
    delete: async (path) => (await ok("DELETE", path)).body,

    /** Asks for a turn, and returns the reply whatever its status. */
    attempt: (body) => request("POST", "/v1/responses", turn(body)),
    create: async (body) => (await ok("POST", "/v1/responses", turn(body))).body,
    stream: (body) => ok("POST", "/v1/responses", turn({ ...body, stream: true })),

    /** A stream to be read step by step. */
    async open(body) {
      const leaving = new AbortController();
      const streamed = turn({ ...body, stream: true });
      return liveStream(await send("POST", "/v1/responses", streamed, leaving), leaving);
    },
  };
}

function liveStream(reply, leaving) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  const events = [];
  const parser = createParser({
    onEvent: ({ data }) => data !== "[DONE]" && events.push(JSON.parse(data)),
  });
  let text = "";

  async function readMore() {
    const { done, value = "" } = await reader.read();
    text += value;
    parser.feed(value);
    return !done;
  }

  return {
    events,
    /** Reads until an event has come that has this type, or passes this test, and returns it. */
    async until(type) {
      const matches = typeof type === "function" ? type : (each) => each.type === type;
      for (;;) {
        const event = events.find(matches);
        if (event) return event;
        if (!(await readMore())) throw new Error(`The stream ended without ${type}:\n${text}`);
      }
    },
    /** Reads to the end, and returns the terminal response. */
    async end() {
      while (await readMore());
      return expectSoundStream(text).at(-1).response;
    },
    /** Hangs up. What had come by then may lack its end, but must break no other rule. */
    leave() {
      leaving.abort();
      const whole = text.slice(0, text.lastIndexOf("\n\n") + 2);
      const seen = checkSse(whole);
      expect(seen.findings.filter(({ event }) => event < seen.events.length)).toEqual([]);
    },
  };
}
