import { Agent } from "undici";
import { checkSse } from "../../src/check/check-sse.ts";
import { HEADERS } from "./router.ts";
import { SCRIPTS, saidBy } from "./scripts.ts";

const connections = new Agent({ keepAliveTimeout: 30_000 });

interface Gateway {
  name: string;
  origin: string;
  /** The engine has no Responses route. */
  path?: string;
}

export interface Ask {
  model: string;
  body: string | Buffer;
}

export const askOf = (model: string, fields: object): Ask => ({
  model,
  body: JSON.stringify({ model, ...fields }),
});

export function send({ origin, path = "/v1/responses" }: Gateway, body: string | Buffer) {
  return connections.request({ origin, path, method: "POST", headers: HEADERS, body });
}

/** Throws unless the reply says what the engine said. Gives the response, from a gateway that has one. */
export async function ask(gateway: Gateway, { model, body }: Ask) {
  const reply = await send(gateway, body);
  return check(gateway, model, await reply.body.text());
}

export function check({ name }: Gateway, model: string, text: string) {
  const events = eventsIn(name, text);
  const response = events.at(-1).response ?? events[0];
  const expected = saidBy(SCRIPTS[model]);

  if (saidIn(events, response) === expected) return response;
  throw new Error(`${name} answered ${model} wrongly: ${text.slice(0, 300)} … ${text.slice(-300)}`);
}

function eventsIn(name: string, text: string) {
  if (text.startsWith("{")) return [JSON.parse(text)];
  if (name !== "Callsign") {
    const lines = text.split("\n").filter((line) => line.startsWith("data: {"));
    return lines.map((line) => JSON.parse(line.slice("data: ".length)));
  }

  const { events, findings } = checkSse(text);
  if (findings.length > 0) throw new Error(`Callsign broke a rule: ${findings[0].message}`);
  return events;
}

function saidIn(events, response): string | undefined {
  if ("choices" in events[0]) return events.map(saidInChat).join("");
  if (events.at(-1).type === "message_stop") return events.map(({ delta }) => delta?.text).join("");
  return response.status === "completed" ? response.output.map(saidInItem).join("") : undefined;
}

function saidInChat({ choices: [choice] }): string {
  const { content, tool_calls } = choice?.delta ?? choice?.message ?? {};
  return content ?? tool_calls?.[0].function.arguments ?? "";
}

function saidInItem(item): string {
  return item.arguments ?? item.content.map(({ text }) => text ?? "").join("");
}
