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

/** Builds the error for a missing `--model`, which lists the models that the server offers. */
export async function missingModelError(endpoint: Endpoint): Promise<UncheckableError> {
  const reply = await endpoint.send(LIST_MODELS);
  const names = modelsIn(reply).flatMap(({ id }) => (isNonEmptyString(id) ? quote(id) : []));
  const more = names.length > MOST_LISTED ? `, and ${names.length - MOST_LISTED} more` : "";
  const list = names.slice(0, MOST_LISTED).join(", ") || "none";

  return new UncheckableError(
    explainUnusableServer(reply) ?? `name a model with --model. ${reply.url} lists ${list}${more}.`,
  );
}
