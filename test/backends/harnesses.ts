import * as anthropic from "../support/anthropic-frames.ts";
import { startWithEngine } from "../support/callsign.ts";
import * as chat from "../support/chat-frames.ts";
import { held, status } from "../support/engine.ts";
import { refuses, startGemini } from "../support/gemini-engine.ts";
import * as gemini from "../support/gemini-frames.ts";
import * as responses from "../support/responses-frames.ts";
import { pauseAfter } from "../support/tokens/scripts.ts";
import { startSmallModel } from "../support/tokens/small-model.ts";

// A harness puts the router in front of a mock engine of one protocol. It is a function of
// `{ reply, isHealthy, settings }`, where `settings` are the router's, and `reply` describes, in
// terms of no protocol, what the engine answers to every request:
//
// - `reasoning`, `text`, and `cities`, for each of which the model calls `get_weather`.
// - `ending`: "stop" (the default), "length", "unheard_of", "broken" (the stream just stops) or
//   "never" (the engine stalls, and keeps the connection open).
// - Or `refusal`: `{ status, message }`.
//
// It returns the router's client as `callsign`, and four functions about the last generation:
// `prompt` (the history as one text), `usage` (the true counts), `headers` and `isAborted`.

export const MODEL = "contract-model";

/** Starts an engine whose answer to a generation is `toAnswer(reply)`. */
function httpHarness(protocol, toAnswer, historyOf) {
  return async ({ reply, isHealthy, settings }) => {
    const { refusal } = reply;
    const answer = refusal
      ? status(refusal.status, { error: { message: refusal.message } })
      : toAnswer(reply);
    let isAborted = false;

    function route(response, body) {
      if (!body) return status(isHealthy ? 200 : 503, {})(response);
      response.on("close", () => {
        isAborted = !response.writableEnded;
      });
      return answer(response);
    }

    const upstream = { protocol, ...settings.upstream };
    const { callsign, engine } = await startWithEngine([route], { ...settings, upstream });
    engine.list({ id: MODEL });
    const last = () => engine.requests.findLast(({ body }) => body);
    return {
      callsign,
      prompt: () => JSON.stringify(historyOf(last().body)),
      usage: () => ({ input_tokens: 10, output_tokens: 5 }),
      headers: () => last().headers,
      isAborted: () => isAborted,
    };
  };
}

/** Streams the frames, and then ends as `ending` says. */
function streamOf(frames, closingFrames, ending) {
  const answer = held(frames, ending === "broken" ? [] : closingFrames);
  if (ending !== "never") answer.release();
  return answer;
}

function chatAnswer({ reasoning, text, cities = [], ending = "stop" }) {
  const frames = [
    ...(reasoning ? [chat.think(reasoning)] : []),
    ...(text ? [chat.say(text)] : []),
    ...cities.map((city, index) => {
      const args = JSON.stringify({ city });
      return chat.fragment({ index, id: `native_${index}`, name: "get_weather", args });
    }),
  ];
  const reason = ending === "stop" && cities.length > 0 ? "tool_calls" : ending;
  return streamOf(frames, chat.finish(reason), ending);
}

function responsesAnswer({ reasoning, text, cities = [], ending = "stop" }) {
  const items = [
    ...(reasoning ? [responses.reasoning({ content: responses.thoughtsOf(reasoning) })] : []),
    ...(text ? [responses.message(text)] : []),
    ...cities.map((city) => responses.weatherCall(city)),
  ];
  const reason = ending === "length" ? "max_output_tokens" : ending;
  const fields = ending === "stop" ? {} : { status: "incomplete", incomplete_details: { reason } };
  return streamOf(responses.streamOf(...items), [responses.terminal(items, fields)], ending);
}

function anthropicAnswer({ reasoning, text, cities = [], ending = "stop" }) {
  const blocks = [
    ...(reasoning ? [anthropic.thinking(reasoning)] : []),
    ...(text ? [anthropic.text(text)] : []),
    ...cities.map((city) => anthropic.toolUse("get_weather", { city })),
  ];
  const reason = { stop: undefined, length: "max_tokens", unheard_of: ending }[ending];
  const frames = anthropic.eventsOf(anthropic.messageOf(blocks, reason && { stop_reason: reason }));
  return streamOf(frames.slice(0, -2), frames.slice(-2), ending);
}

/** Gemini takes back only the thoughts that it has signed. */
const SIGNATURE = gemini.newSignature();

function geminiAnswer({ reasoning, text, cities = [], ending = "stop", refusal }) {
  if (refusal) return refuses(refusal.status, refusal.message);
  const frames = [
    ...(reasoning ? [gemini.think(reasoning, SIGNATURE)] : []),
    ...(text ? [gemini.say(text)] : []),
    ...cities.map((city) => gemini.frame(gemini.callPart("get_weather", { city }))),
  ];
  const reason = ending === "length" ? "MAX_TOKENS" : ending.toUpperCase();
  return streamOf(frames, [gemini.finish(reason)], ending);
}

async function geminiHarness({ reply, isHealthy, settings }) {
  let isAborted = false;
  function answer(response) {
    response.on("close", () => {
      isAborted = !response.writableEnded;
    });
    return geminiAnswer(reply)(response);
  }

  const options = { isHealthy, models: [{ name: MODEL }], signatures: [SIGNATURE] };
  const { callsign, engine } = await startGemini([answer], { ...settings, engine: options });
  return {
    callsign,
    prompt: () => JSON.stringify(engine.lastBody.contents),
    usage: () => ({ input_tokens: 10, output_tokens: 5 }),
    headers: () => engine.requests.at(-1).headers,
    isAborted: () => isAborted,
  };
}

function tokenHarness(protocol) {
  return async ({ reply, isHealthy, settings }) => {
    const model = { name: MODEL, isHealthy };
    const { callsign, engine } = await startSmallModel([tokenScript(reply)], {
      ...settings,
      protocol,
      model,
    });
    return {
      callsign,
      prompt: () => engine.promptText,
      usage: () => ({ input_tokens: engine.last.prompt.length, output_tokens: engine.last.sent }),
      headers: () => engine.last.headers,
      isAborted: () => engine.last.isAborted,
    };
  };
}

function tokenScript({ reasoning, text = "", cities = [], ending = "stop", refusal }) {
  if (refusal) return { refusal: refusal.message, status: refusal.status };

  const calls = cities.map(
    (city) =>
      `<tool_call>${JSON.stringify({ name: "get_weather", arguments: { city } })}</tool_call>`,
  );
  const says = (reasoning ? `<think>${reasoning}</think>` : "") + text + calls.join("");
  if (ending === "never") return { says, pause: pauseAfter(says.length - 1) };
  return { says, finish: ending === "broken" ? "none" : ending };
}

/** One harness for each protocol in src/backends/registry.ts. */
export const HARNESSES = {
  chat: httpHarness("chat", chatAnswer, ({ messages }) => messages),
  responses: httpHarness("responses", responsesAnswer, ({ input }) => input),
  anthropic: httpHarness("anthropic", anthropicAnswer, ({ messages }) => messages),
  gemini: geminiHarness,
  "sglang-grpc": tokenHarness("sglang-grpc"),
  "sglang-generate": tokenHarness("sglang-generate"),
  "vllm-completions": tokenHarness("vllm-completions"),
  "llamacpp-completion": tokenHarness("llamacpp-completion"),
};
