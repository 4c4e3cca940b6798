import { askOf } from "../support/ask.ts";
import { median, progress } from "../support/figures.ts";
import { startRouter } from "../support/router.ts";
import { cpuPerAsk } from "./load.ts";

const ROUNDS = 5;
const SECONDS = { warmUp: 6, round: 3 };
const TOKENS = 200;
const WORKLOADS = ["burst", "paced"];

const messages = [{ role: "user", content: "What is the weather like in Paris today?" }];
const [name, schema] = [
  "get_weather",
  { type: "object", properties: { city: { type: "string" } } },
];

/** Each has a tool, so that Chat Completions is not relayed, and none of them stores anything. */
const REQUESTS = {
  "/v1/responses": {
    input: messages,
    store: false,
    tools: [{ type: "function", name, parameters: schema }],
  },
  "/v1/messages": { messages, max_tokens: 1000, tools: [{ name, input_schema: schema }] },
  "/v1/chat/completions": {
    messages,
    tools: [{ type: "function", function: { name, parameters: schema } }],
  },
};

export const FRONT_END_COLUMNS = [
  "CPU per token",
  ...WORKLOADS.flatMap((workload) => [`${workload}, µs`, "Times Responses"]),
];

/** Gives a row for each front end. One process serves all three, in turn within each round. */
export async function measureFrontEnds(engine) {
  const router = await startRouter(["--upstream", engine.origin]);
  const paths = Object.keys(REQUESTS);

  async function runAll(seconds: number) {
    const costs = {};
    for (const workload of WORKLOADS) {
      for (const path of paths) {
        const ask = askOf(workload, { stream: true, ...REQUESTS[path] });
        const ms = await cpuPerAsk({ name: "Callsign", ...router, path }, ask, seconds);
        costs[workload + path] = (1000 * ms) / TOKENS;
      }
    }
    progress("Front ends: a round has ended");
    return costs;
  }

  await runAll(SECONDS.warmUp);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await runAll(SECONDS.round));
  await router.stop();

  return paths.map((path) => [
    path,
    ...WORKLOADS.flatMap((workload) => [
      median(rounds.map((costs) => costs[workload + path])),
      median(rounds.map((costs) => costs[workload + path] / costs[workload + paths[0]])).toFixed(2),
    ]),
  ]);
}
