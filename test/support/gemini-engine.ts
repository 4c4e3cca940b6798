import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { startCallsign } from "./callsign.ts";
import { raw, status } from "./engine.ts";
import { errorBody, wholeReply } from "./gemini-frames.ts";
import { refusalOf } from "./gemini-rules.ts";

export { calls, callsAll, says, saysSigned } from "./gemini-frames.ts";

const VERTEX_ROOT = "/v1/projects/demo/locations/global/publishers/google";

/** Frames as Google sends them. */
export const toGeminiSse = (frames) =>
  frames.map((each) => `data: ${JSON.stringify(each)}\r\n\r\n`).join("");

/** An answer with Google's error body. */
export const refuses = (code, message, details) => status(code, errorBody(code, message, details));

/**
 * A mock of the Gemini API, or with `isVertex` of Vertex, on loopback for the length of one test.
 * Its `url` is an upstream's URL. It refuses what gemini-rules.ts says that Google refuses, notes
 * that in `refusals`, and then uses up no answer.
 *
 * An answer is an array of frames, such as `says` and `calls` make, or a function of the raw
 * response and the request's body. The last answer stands for all later requests.
 *
 * A model is of the generation in its name, or else of `generation`. It takes back only the
 * signatures that it has sent in an array of frames, and those in `signatures`.
 */
export async function startGeminiEngine(answers = [], options = {}) {
  const { isVertex = false, isHealthy = true, models = [], signatures = [] } = options;
  const root = isVertex ? VERTEX_ROOT : "/v1beta";
  const requests = [];
  const refusals = [];
  const issued = new Set();
  let script = [...answers];

  function generate(response, body, model, isStreamed) {
    const answer = script.length > 1 ? script.shift() : script[0];
    if (!Array.isArray(answer))
      return (answer ?? refuses(500, "The test gave no answer."))(response, body);

    for (const [, signature] of JSON.stringify(answer).matchAll(/"thoughtSignature":"(.*?)"/g)) {
      issued.add(`${model} ${signature}`);
    }
    return (isStreamed ? raw(toGeminiSse(answer)) : status(200, wholeReply(answer)))(response);
  }

  function list(response, { searchParams }) {
    // Each page has two models, however many were asked for.
    const start = Number(searchParams.get("pageToken") ?? 0);
    const page = models
      .slice(start, start + 2)
      .map((each) => ({ ...each, name: `models/${each.name}` }));
    const nextPageToken = start + 2 < models.length ? String(start + 2) : undefined;
    return status(200, { models: page.length > 0 ? page : undefined, nextPageToken })(response);
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, "http://127.0.0.1");
    const route = url.pathname.startsWith(root) ? url.pathname.slice(root.length) : "";
    if (route === "/models" && !isVertex) return list(response, url);

    const [, escaped, method] = /^\/models\/([^/:]+):(\w+)$/.exec(route) ?? [];
    const isStreamed = method === "streamGenerateContent" && url.searchParams.get("alt") === "sse";
    const isKnown = isStreamed || method === "generateContent" || method === "countTokens";
    if (!isKnown || request.method !== "POST") return status(isHealthy ? 404 : 503, "")(response);

    const model = decodeURIComponent(escaped);
    const body = await json(request);
    requests.push({ url: request.url, model, method, headers: request.headers, body });

    const isWrapped = method === "countTokens" && !isVertex;
    const { model: _, ...counted } = body.generateContentRequest ?? { contents: body.contents };
    const prompt = isWrapped ? counted : body;
    const refusal = refusalOf(prompt, {
      isVertex,
      model,
      generation: Number(/gemini-([\d.]+)/.exec(model)?.[1] ?? options.generation ?? 3),
      hasIssued: (signature) =>
        signatures.includes(signature) || issued.has(`${model} ${signature}`),
    });
    if (refusal) {
      refusals.push(refusal);
      return refuses(400, refusal)(response);
    }
    if (method !== "countTokens") return generate(response, body, model, isStreamed);
    return status(200, { totalTokens: JSON.stringify(prompt).length })(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });

  return {
    url: `http://127.0.0.1:${server.address().port}${root}`,
    requests,
    refusals,
    get lastBody() {
      return requests.at(-1)?.body;
    },
    /** Replaces the answers to the coming requests. */
    answer(...next) {
      script = next;
    },
  };
}

/** The router in front of one mock of Gemini, which is its upstream "mock". `engine` has its options. */
export async function startGemini(
  answers,
  { upstream, engine: options, routerOptions, ...settings } = {},
) {
  const engine = await startGeminiEngine(answers, options);
  const upstreams = [{ name: "mock", protocol: "gemini", urls: [engine.url], ...upstream }];
  return { engine, callsign: await startCallsign({ upstreams, ...settings }, { routerOptions }) };
}

/** The whole history of a request's body, as one text. */
export function geminiPromptOf({ systemInstruction, contents }) {
  const textOf = ({ text, functionCall: call, functionResponse: result }) => {
    if (call) return call.name + JSON.stringify(call.args);
    return result ? Object.values(result.response).join("") : (text ?? "");
  };
  return [systemInstruction ?? [], contents]
    .flat()
    .flatMap(({ parts }) => parts.map(textOf))
    .join("\n");
}
