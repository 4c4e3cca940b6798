import { createHash } from "node:crypto";
import { errorBody, eventsOf } from "./anthropic-frames.ts";
import { blocksOf, isThinking, refusalOf } from "./anthropic-rules.ts";
import { startCallsign } from "./callsign.ts";
import { raw, startEngine, status, toSse } from "./engine.ts";

/** What a current Claude takes, and what one of the generation before it does. */
export const NEW_CLAUDE = {
  thinking: ["adaptive", "disabled"],
  efforts: ["low", "medium", "high", "max"],
  maxTokens: 128_000,
  takesPrefill: false,
};
export const OLD_CLAUDE = {
  thinking: ["enabled", "disabled"],
  efforts: [],
  maxTokens: 64_000,
  takesPrefill: true,
};

const VERTEX_ROUTE = /\/publishers\/anthropic\/models\/([^/:]+):(streamRawPredict|rawPredict)$/;

/**
 * A mock of Anthropic's API, which refuses what that refuses, also under Vertex's routes. An answer
 * is a message, an array of events, or a function of the raw response. The last one stands for all
 * later requests. Thinking is signed for this engine and for the conversation before it.
 */
export async function startAnthropicEngine(given = [], model = NEW_CLAUDE) {
  let answers = [...given];
  const refusals = [];

  const engine = await startEngine((response, sent) => {
    const { url, headers } = response.req;
    if (!sent) return status(404, errorBody("not_found_error", "Not found"))(response);

    const isCount = /count.tokens/.test(url);
    const { body, problem } = fromRoute(sent, url, headers, isCount);
    const isSigned = (block, at) => (block.signature ?? block.data) === signature(body, at, block);
    const refusal = problem ?? refusalOf(body, headers, model, isSigned);
    if (refusal) {
      refusals.push(refusal);
      return status(400, errorBody("invalid_request_error", refusal))(response);
    }
    if (isCount) return status(200, { input_tokens: JSON.stringify(body).length })(response);

    const answer = answers.length > 1 ? answers.shift() : answers[0];
    if (typeof answer === "function") return answer(response, body);
    if (Array.isArray(answer)) return raw(toSse(answer))(response);
    const message = { ...answer, content: answer.content.map((block) => signed(body, block)) };
    return (body.stream ? raw(toSse(eventsOf(message))) : status(200, message))(response);
  });
  engine.list({ type: "model", id: "test-model", max_input_tokens: 200_000 });

  /** Covers the system prompt and the first `count` messages, without their marks for the cache. */
  function signature({ system, messages }, count, { thinking = "" }) {
    const before = [system, messages.slice(0, count).map(blocksOf), thinking, engine.url];
    const text = JSON.stringify(before, (key, value) =>
      key === "cache_control" ? undefined : value,
    );
    return createHash("sha256").update(text).digest("base64");
  }

  function signed(body, block) {
    if (!isThinking(block)) return block;
    // A paused turn goes on within its last message.
    const count = body.messages.findLastIndex(({ role }) => role === "user") + 1;
    return { ...block, [block.data ? "data" : "signature"]: signature(body, count, block) };
  }

  return Object.assign(engine, {
    /** The message of each 400 so far. */
    refusals,
    answer(...next) {
      answers = next;
    },
  });
}

/** Returns the body as Anthropic's own route would have it, and what is wrong with its addressing. */
function fromRoute(sent, url, headers, isCount) {
  const [, model] = VERTEX_ROUTE.exec(url) ?? [];
  const { anthropic_version, ...rest } = sent;
  const body = model ? { model, ...rest } : sent;
  const problems = [
    [!model && !/\/v1\/messages(\/count_tokens)?$/.test(url), `No route ${url}`],
    [!model && !headers["anthropic-version"], "anthropic-version: header is required"],
    [model && !anthropic_version, "anthropic_version: Field required"],
    [model && !isCount && "model" in sent, "model: Extra inputs are not permitted"],
    [
      isCount === "max_tokens" in sent,
      `max_tokens: ${isCount ? "Extra inputs are not permitted" : "Field required"}`,
    ],
  ];
  return { body, problem: problems.find(([isWrong]) => isWrong)?.[1] };
}

/** The router in front of such an engine, which is its upstream "mock". */
export async function startAnthropic(
  answers,
  { upstream, model, routerOptions, ...settings } = {},
) {
  const engine = await startAnthropicEngine(answers, model);
  const upstreams = [{ name: "mock", urls: [engine.url], protocol: "anthropic", ...upstream }];
  return { engine, callsign: await startCallsign({ upstreams, ...settings }, { routerOptions }) };
}
