import { bareName } from "../../backends/gemini/models.ts";
import { isVertex } from "../../backends/upstream.ts";
import { type JsonObject, parseJsonObject } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import { isNonEmptyString, listOf, objectOf } from "../json.ts";
import { UncheckableError } from "../report/outcome.ts";
import type { Endpoint, HttpRequest, ProbeReply } from "./endpoint.ts";
import { explainUnusableServer } from "./refusals.ts";

const MOST_LISTED = 30;

export const LIST_MODELS: HttpRequest = { method: "GET", path: "models" };

export function modelsIn({ text }: ProbeReply): JsonObject[] {
  return listOf(parseJsonObject(text)?.data).map(objectOf);
}

function namesIn(reply: ProbeReply): string[] {
  const ofGemini = listOf(parseJsonObject(reply.text)?.models).map((each) => objectOf(each).name);
  const ofOthers = modelsIn(reply).map(({ id }) => id);
  // llama.cpp has both lists.
  return ofOthers.length > 0
    ? ofOthers.filter(isNonEmptyString)
    : ofGemini.filter(isNonEmptyString).map(bareName);
}

/** Builds the error for a missing `--model`, which lists the models that the server offers. */
export async function missingModelError(endpoint: Endpoint): Promise<UncheckableError> {
  if (isVertex(endpoint.target.root)) {
    return new UncheckableError("name a model with --model. Vertex does not list them.");
  }

  const reply = await endpoint.send(LIST_MODELS);
  const names = namesIn(reply).map((name) => quote(name));
  const more = names.length > MOST_LISTED ? `, and ${names.length - MOST_LISTED} more` : "";
  const list = names.slice(0, MOST_LISTED).join(", ") || "none";

  return new UncheckableError(
    explainUnusableServer(reply) ?? `name a model with --model. ${reply.url} lists ${list}${more}.`,
  );
}
