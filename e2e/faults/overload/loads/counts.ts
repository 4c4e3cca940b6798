import { bodyFor, inEachApi, many, requestOf } from "../bodies.ts";
import { OTHER_BACKENDS } from "../other-backends.ts";

const schemaOf = (fields) => ({
  type: "object",
  properties: Object.fromEntries(many(fields, (at) => [`field_${at}`, { type: "string" }])),
});

/** A load of single requests: some far past a limit, and some just within it. */
const oneByOne = (requestsAt) => ({
  passesLimits: true,
  isOneAtATime: true,
  async run({ client, size }) {
    for (const request of requestsAt(size.bytes)) await client.send(request);
  },
});

function* inEachApiOf(turns) {
  for (const turn of turns) yield* inEachApi({ model: "quick", ...turn });
}

function replayedList(count) {
  const names = many(count, (at) => `tool_${at}`);
  const tools = names.map((name) => ({ name, input_schema: {} }));
  const list = { type: "mcp_list_tools", id: "mcpl_1", server_label: "json", tools };
  return mcpTurn([list], { allowed_tools: names });
}

function replayedCalls(count) {
  const call = { type: "mcp_call", server_label: "json", arguments: "{}", output: "Done." };
  return mcpTurn(many(count, (at) => ({ ...call, id: `mcp_${at}`, name: `tool ${at}` })));
}

function mcpTurn(items, fields) {
  const tools = [{ type: "mcp", server_label: "json", ...fields }];
  const input = [...items, { role: "user", content: "Go" }];
  return requestOf("responses", { model: "quick", store: false, tools, input });
}

function pastCalls(count) {
  const calls = many(count, (at) => [
    { type: "function_call", call_id: `call_${at}`, name: "tool_0", arguments: `{"at":${at}}` },
    { type: "function_call_output", call_id: `call_${at}`, output: "Done." },
  ]);
  return [{ role: "user", content: "Go" }, ...calls.flat()];
}

/** The largest requests that the limits allow, for each backend that renders them its own way. */
function* onOtherBackends(scaled) {
  for (const model of Object.keys(OTHER_BACKENDS)) {
    const bodyOf = (turn) => bodyFor("responses", { model, ...turn });
    yield* [
      bodyOf({}),
      bodyOf({ tools: Array(scaled(20_000)).fill(schemaOf(1)) }),
      bodyOf({ tools: [schemaOf(scaled(40_000))] }),
      bodyOf({ texts: many(scaled(49_990) | 1, String) }),
      { ...bodyOf({}), input: pastCalls(scaled(24_990)) },
    ].map((body) => requestOf("responses", body));
  }
}

export const COUNTS = {
  "many-tools": oneByOne((scaled) =>
    inEachApiOf(
      [200_000, 20_000].map((count) => ({ tools: Array(scaled(count)).fill(schemaOf(1)) })),
    ),
  ),

  "large-schemas": oneByOne((scaled) =>
    inEachApiOf([800_000, 40_000].map((fields) => ({ tools: [schemaOf(scaled(fields))] }))),
  ),

  // An odd number of messages ends with the user's.
  "many-items": oneByOne((scaled) =>
    inEachApiOf([200_000, 49_990].map((count) => ({ texts: many(scaled(count) | 1, String) }))),
  ),

  "other-backends": { ...oneByOne(onOtherBackends), passesLimits: false },

  "replayed-mcp": oneByOne((scaled) => [
    ...[50_000, 1000].map((count) => replayedList(scaled(count))),
    replayedCalls(scaled(24_000)),
  ]),

  patterns: {
    run({ client, size }) {
      const text = { type: "string", pattern: "^(a+)+$" };
      const tools = [{ type: "object", properties: { text } }];
      return client.together(size.count(50), inEachApi({ model: "backtracks", tools }));
    },
  },
};
