import type { JsonObject } from "../../base/json.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { WorkerClient } from "../http/worker-client.ts";
import { shapeBody } from "../shape-body.ts";
import { renderRequest } from "./render-request.ts";

/** Chat Completions cannot count, but vLLM and llama.cpp each have routes beside it that can. */
export async function countChatTokens(call: ModelCall, client: WorkerClient) {
  const body = renderRequest(call, client.upstream, () => {});
  const ask = (path: string, question: JsonObject) => client.consult(`../${path}`, question, call);
  const chat = shapeBody(
    { ...body, stream: undefined, stream_options: undefined },
    client.upstream,
  );

  const { count } = await ask("tokenize", chat);
  if (typeof count === "number") return count;

  // llama.cpp's template shows an image as a short marker, whatever it will come to.
  if (body.messages.some(({ role, content }) => role === "user" && Array.isArray(content)))
    return undefined;
  const { prompt } = await ask("apply-template", chat);
  if (typeof prompt !== "string") return undefined;

  const { tokens } = await ask("tokenize", {
    model: call.model,
    content: prompt,
    add_special: true,
  });
  return Array.isArray(tokens) ? tokens.length : undefined;
}
