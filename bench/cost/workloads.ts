import { randomUUID } from "node:crypto";
import { type Ask, askOf } from "../support/ask.ts";

const QUESTION = "What is the weather like in Paris and in Rome today?";
const LINE = '  const total = rows.reduce((sum, row) => sum + row["size"], 0); // per file\n';

function toolOf(index: number) {
  const field = { type: "string", description: "What the tool should work on. ".repeat(3) };
  return {
    type: "function",
    name: `tool_${index}`,
    description: "Does one job for the agent, and says how it went. ".repeat(8),
    parameters: { type: "object", properties: { city: field, path: field, mode: field } },
  };
}

export const AGENT_TOOLS = Array.from({ length: 20 }, (_, index) => toolOf(index));

/** A call, and an output of 2.5 kB. */
export function exchangeOf(index: number) {
  const call_id = `call_${index}`;
  return [
    {
      type: "function_call",
      call_id,
      name: `tool_${index % 20}`,
      arguments: `{"path":"src/file-${index}.ts"}`,
    },
    { type: "function_call_output", call_id, output: LINE.repeat(31) },
  ];
}

const EXCHANGES = Array.from({ length: 80 }, (_, index) =>
  JSON.stringify(exchangeOf(index)).slice(1, -1),
);
const AGENT_HEAD = askOf("agent", { stream: true, tools: AGENT_TOOLS }).body.slice(0, -1);

function agentAsk(task: string, exchanges: number): Ask {
  const opening = JSON.stringify([
    { role: "user", content: `Task ${task}` },
    { role: "user", content: QUESTION },
  ]);
  return {
    model: "agent",
    body: `${AGENT_HEAD},"input":${opening.slice(0, -1)},${EXCHANGES.slice(0, exchanges)}]}`,
  };
}

/** It sends its whole history, which grows from 130 items to 150. Then it begins another task. */
function agent() {
  let [task, turn] = ["", 0];
  return () => {
    if (turn % 11 === 0) task = randomUUID();
    return agentAsk(task, 64 + (turn++ % 11));
  };
}

const always = (ask: Ask) => () => () => ask;

/** Each gives one client's function that makes its next request. */
export const WORKLOADS: Record<string, () => () => Ask> = {
  short: always(askOf("short", { input: QUESTION })),
  burst: always(askOf("burst", { input: QUESTION, stream: true })),
  paced: always(askOf("paced", { input: QUESTION, stream: true })),
  tools: always(askOf("tools", { input: QUESTION, stream: true, tools: [toolOf(0)] })),
  agent,
  // No history is ever seen twice, so all of each has to be stored.
  "agent, cold": () => () => agentAsk(randomUUID(), 69),
};
