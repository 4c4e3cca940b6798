import { parseJsonObject } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import { isName, type JsonObject, listOf, objectOf } from "../json.ts";
import { Uncheckable } from "../outcome.ts";
import type { Answer, Endpoint, HttpRequest } from "./endpoint.ts";
import { explainObstacle } from "./refusals.ts";

const MOST_LISTED = 30;

export const LIST_MODELS: HttpRequest = { method: "GET", path: "models" };

export function modelsIn({ text }: Answer): JsonObject[] {
  return listOf(parseJsonObject(text)?.data).map(objectOf);
}

export async function askForModel(endpoint: Endpoint): Promise<Uncheckable> {
  const answer = await endpoint.send(LIST_MODELS);
  const names = modelsIn(answer).flatMap(({ id }) => (isName(id) ? quote(id) : []));
  const more = names.length > MOST_LISTED ? `, and ${names.length - MOST_LISTED} more` : "";
  const list = names.slice(0, MOST_LISTED).join(", ") || "none";

  return new Uncheckable(
    explainObstacle(answer) ?? `name a model with --model. ${answer.place} lists ${list}${more}.`,
  );
}
