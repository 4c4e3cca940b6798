import { raw, startEngine, status } from "../support/engine.ts";
import { functionCall, message, stream, textPart, toSse } from "./build-stream.ts";

const refusal = (code, text) => status(code, { error: { message: text } });

/** A Responses server with a model that understands nothing. `flaws` say what it does wrong. */
export async function startGateway(flaws = {}) {
  const stored = new Map();
  let count = 0;

  function create(body) {
    const parent = stored.get(body.previous_response_id);
    if (body.previous_response_id) {
      if (flaws.stateless) return refusal(400, "previous_response_id is not supported");
      if (flaws.losesState || !(parent || flaws.takesAnyId)) return refusal(400, "Not found");
    }

    const outputs = body.input.filter(({ type }) => type === "function_call_output");
    if (outputs.length > 0 && flaws.needsOutputIds) return refusal(400, "Missing input[1].id");
    if (outputs.length > 0 && parent && flaws.storesOtherIds) return refusal(400, "No tool call");

    const input = body.input.filter((item) => !(flaws.dropsOutputs && outputs.includes(item)));
    const context = [...(parent && !flaws.ignoresState ? parent.context : []), ...input];
    const input_tokens = flaws.countsNothing ? 10 : JSON.stringify(context).length;
    const isCut = body.max_output_tokens < 30 && !flaws.ignoresLimit;
    const output_tokens = isCut ? body.max_output_tokens : 30;

    const cities = JSON.stringify(input).includes("Tokyo") ? [0, 1] : [0];
    const isCalling =
      body.tools && outputs.length === 0 && !isCut && !flaws.declines && !flaws.leaks;
    const items = isCalling
      ? cities.map((index) => functionCall(index, ["{}"]))
      : [(body.tools && flaws.leaks) || message(0, [textPart(["Hm."])])];

    const id = `resp_${++count}`;
    const usage = { input_tokens, output_tokens, total_tokens: input_tokens + output_tokens };
    const events = stream(isCut && !flaws.hidesCut ? "incomplete" : "completed", items).map(
      (event) =>
        event.response ? { ...event, response: { ...event.response, id, usage } } : event,
    );
    const { response } = events.at(-1);

    if (body.store !== false && !flaws.stateless) stored.set(id, { response, context });
    if (flaws.neverStreams) return status(200, response);
    return raw(toSse(isCalling && flaws.mutate ? flaws.mutate(events) : events));
  }

  function answer({ method, url }, body) {
    if (url.startsWith("/v1/models"))
      return status(200, { data: [{ id: "small", owned_by: flaws.owner }, { id: "large" }] });
    if (method === "POST") return flaws.intercept?.(body) ?? create(body);

    const id = url.split(/[/?]/)[3];
    const found = stored.get(id)?.response;
    if (!found) return refusal(404, "Not found");
    if (method === "DELETE") stored.delete(id);
    return status(200, flaws.storesOtherText ? JSON.stringify(found).replace("Hm.", "Ha.") : found);
  }

  const server = await startEngine((response, body) => answer(response.req, body)(response));
  return { url: server.url, requests: server.requests, stored };
}
