import { DEMO_MODEL } from "../backends/demo-backend.ts";
import { labelOf } from "../backends/upstream.ts";
import type { Config } from "../config/schema.ts";

const WEATHER_TOOL = {
  type: "function",
  name: "get_weather",
  parameters: { type: "object", properties: { city: { type: "string" } } },
};

/** Formats the text that is printed at startup: the server's address, and a request to try. */
export function formatBanner(url: string, database: string, config: Config): string {
  const lines = [
    `Callsign is serving ${url}/v1`,
    "",
    ...describeUpstreams(config),
    `  Database  ${database}`,
    `  Console   ${url}/console/`,
    "",
    ...suggestRequests(url, config),
  ];
  return `\n${lines.join("\n")}\n\n`;
}

function describeUpstreams({ upstreams }: Config): string[] {
  if (upstreams.length === 0) {
    return [
      `  Model     ${DEMO_MODEL}: a script, not a language model. Add --upstream URL for one.`,
    ];
  }
  return upstreams.map(({ name, protocol, profileName, urls }) => {
    const workers = urls.map(labelOf).join(", ");
    return `  Upstream  ${name} (${protocol}, ${profileName} profile): ${workers}`;
  });
}

function suggestRequests(url: string, { upstreams, keys }: Config): string[] {
  const key = keys.length > 0 ? ' -H "Authorization: Bearer $YOUR_KEY"' : "";
  const post = (body: object) => [
    `  curl ${url}/v1/responses${key} -H 'Content-Type: application/json' \\`,
    `    -d '${JSON.stringify(body).replaceAll("'", "\\u0027")}'`,
  ];

  if (upstreams.length > 0) {
    const [model] = upstreams.flatMap(({ models }) => [...(models?.keys() ?? [])]);
    const request = post({ model: model ?? "MODEL", input: "Hello" });
    if (model) return ["Try it:", ...request];
    return ["List the models, then ask one:", `  curl ${url}/v1/models${key}`, ...request];
  }

  const output = { type: "function_call_output", call_id: "CALL_ID", output: "Sunny" };
  return [
    "Ask for a function call:",
    ...post({ model: DEMO_MODEL, input: "Weather in Paris?", tools: [WEATHER_TOOL] }),
    "",
    "Then answer it, with the response's id and the call's call_id:",
    ...post({ model: DEMO_MODEL, previous_response_id: "RESPONSE_ID", input: [output] }),
  ];
}
