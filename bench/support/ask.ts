import { isDeepStrictEqual } from "node:util";
import { Agent } from "undici";
import { checkSse } from "../../src/check/check-sse.ts";
import { HEADERS } from "./router.ts";
import { argumentsOf, SCRIPTS, textOf } from "./scripts.ts";

const connections = new Agent({ keepAliveTimeout: 30_000 });

interface Gateway {
  name: string;
  origin: string;
  /** The default is the Responses route. */
  path?: string;
  /** The fields that select a script, where the script's name is not the model's. */
  select?(script: string): object;
}

export interface Ask {
  model: string;
  /** It begins with the field `model`. */
  body: string;
}

export const askOf = (model: string, fields: object): Ask => ({
  model,
  body: JSON.stringify({ model, ...fields }),
});

export function send({ origin, path = "/v1/responses", select }: Gateway, text: string) {
  const body = select
    ? text.replace(/^\{"model":"([\w-]+)"/, (_, name) => JSON.stringify(select(name)).slice(0, -1))
    : text;
  return connections.request({ origin, path, method: "POST", headers: HEADERS, body });
}

/** Posts to a route that runs no turn, and gives the reply's JSON. */
export async function post(gateway: Gateway, path: string, fields: object) {
  const { statusCode, body } = await send({ ...gateway, path }, JSON.stringify(fields));
  if (statusCode !== 200) throw new Error(`${path}: ${await body.text()}`);
  return body.json();
}

/** Throws unless the reply says what the engine said. Gives the response, from a gateway that has one. */
export async function ask(gateway: Gateway, { model, body }: Ask, script = SCRIPTS[model]) {
  const reply = await send(gateway, body);
  return check(gateway, model, await reply.body.text(), script);
}

export function check({ name }: Gateway, model: string, text: string, script = SCRIPTS[model]) {
  const events = eventsIn(name, text);
  const response = events.at(-1)?.response ?? events[0];
  const said = response && saidIn(events, response);
  const expected = [textOf(script).trim(), argumentsOf(script).join("")];

  if (isDeepStrictEqual(said, expected)) return response;
  if (!said) throw new Error(`${name} did not complete ${model}: ${text.slice(-400)}`);
  const at = said[0] === expected[0] ? 1 : 0;
  const [got, wanted] = [said, expected].map(
    (pair) => `"${pair[at].slice(0, 40)}" (${pair[at].length} characters)`,
  );
  throw new Error(
    `${name} gave ${got} as the ${at ? "arguments" : "text"} of ${model}, and not ${wanted}.`,
  );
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

/** The reply's text and its calls' arguments. Parsers differ in the white space around the text. */
function saidIn(events, response): string[] | undefined {
  const pair = (texts, calls) => [texts.join("").trim(), calls.join("")];

  if ("choices" in events[0]) {
    const deltas = events.map(({ choices: [choice] }) => choice?.delta ?? choice?.message ?? {});
    const calls = deltas.flatMap(({ tool_calls }) => tool_calls ?? []);
    return pair(
      deltas.map(({ content }) => content),
      calls.map((call) => call.function.arguments),
    );
  }
  if (events.at(-1).type === "message_stop") {
    return pair(
      events.map(({ delta }) => delta?.text),
      [],
    );
  }
  if (response.status !== "completed") return undefined;

  const parts = response.output.flatMap((item) => (item.type === "message" ? item.content : []));
  return pair(
    parts.map(({ text }) => text),
    response.output.map((item) => item.arguments),
  );
}
