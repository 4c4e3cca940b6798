import { raw, startEngine, status, toSse } from "../support/engine.ts";
import { messageOf } from "../support/messages.ts";
import { callBlock, messageEvents, textBlock } from "./build-messages.ts";

export const refusal = (code, message) =>
  status(code, { type: "error", error: { type: "invalid_request_error", message } });

const resultsIn = ({ content }) =>
  Array.isArray(content) ? content.filter(({ type }) => type === "tool_result") : [];

/** A Messages server with a model that understands nothing. `flaws` say what it does wrong. */
export async function startMessagesGateway(flaws = {}) {
  let count = 0;

  function countTokens({ messages }) {
    const read = messages.filter(
      (message) =>
        !(flaws.dropsSystem && message.role === "system") &&
        !(flaws.dropsResults && resultsIn(message).length > 0),
    );
    return flaws.countsNothing ? 10 : JSON.stringify(read).length;
  }

  function create(body) {
    const isCut = body.max_tokens < 30 && !flaws.ignoresLimit;
    const mayCall = flaws.callsOnce
      ? body.messages.length === 1
      : resultsIn(body.messages.at(-1)).length === 0;
    const isCalling = body.tools && mayCall && !flaws.declines && !flaws.leaks;
    const blocks = isCalling
      ? [0, 1].map((index) => callBlock(`call_${flaws.repeatsIds ? index : ++count}`))
      : [(body.tools && flaws.leaks) || textBlock("Hm.")];

    const tokens = countTokens(body);
    const usage = {
      input_tokens: flaws.cachesAll ? 1 : tokens,
      cache_read_input_tokens: flaws.cachesAll ? tokens - 1 : 0,
      output_tokens: isCut ? body.max_tokens : 30,
    };
    const finished = isCalling ? "tool_use" : "end_turn";
    const sound = messageEvents(isCut && !flaws.hidesCut ? "max_tokens" : finished, blocks, usage);
    const events = isCalling && !isCut && flaws.mutate ? flaws.mutate(sound) : sound;

    return body.stream && !flaws.neverStreams ? raw(toSse(events)) : status(200, messageOf(events));
  }

  function answer({ url }, body) {
    if (!body) return status(200, { data: [{ id: "m", owned_by: flaws.owner }] });
    if (url.endsWith("/count_tokens")) {
      return flaws.counts ?? status(200, { input_tokens: countTokens(body) });
    }
    if (!body.messages) return flaws.refuses ?? refusal(400, "messages: Field required");
    return flaws.intercept?.(body) ?? create(body);
  }

  return startEngine((response, body) => answer(response.req, body)(response));
}
