import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * An upstream on loopback that answers as it is told, for the length of one test. An answer is an
 * array of frames to send as SSE, or a function of the raw response and the request's body.
 */
export async function startEngine(...answers) {
  const requests = [];
  let models;

  const server = createServer(async (request, response) => {
    if (models && request.url.split("?")[0] === "/v1/models")
      return status(200, { data: models })(response);

    const body = request.method === "POST" ? await json(request) : undefined;
    const { method, url, headers } = request;
    requests.push({ method, url, headers, body, closed: once(response, "close") });

    // The last answer stands for all later requests, so that a retry meets the same fault.
    const answer = answers.length > 1 ? answers.shift() : answers[0];
    if (Array.isArray(answer)) raw(toSse(answer))(response);
    else await (answer ?? status(500, "The test gave the engine no answer."))(response, body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    get lastBody() {
      return requests.at(-1)?.body;
    },
    /** From now on `/v1/models` lists these, and is neither scripted nor kept in `requests`. */
    list(...listed) {
      models = listed;
    },
    /** Replaces the answers to the coming requests. */
    answer(...next) {
      answers = next;
    },
  };
}

/** A string is sent as it is, such as "[DONE]". A Responses event gets its `event:` line. */
export function toSse(frames) {
  return frames
    .map((frame) => {
      if (typeof frame === "string") return `data: ${frame}\n\n`;
      return `${frame.type ? `event: ${frame.type}\n` : ""}data: ${JSON.stringify(frame)}\n\n`;
    })
    .join("");
}

/** Answers 200 with these bytes. Each piece reaches the router as a read of its own. */
export function raw(...pieces) {
  return (response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const piece of pieces) response.write(piece);
    response.end();
  };
}

export function status(code, body, headers = {}) {
  return (response) => {
    response.writeHead(code, { "content-type": "application/json", ...headers });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  };
}

/** Sends the first frames at once, and the rest when the test calls `release`. */
export function held(first, rest = []) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });

  async function answer(response) {
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    response.write(toSse(first));
    await released;
    response.end(toSse(rest));
  }
  return Object.assign(answer, { release });
}
