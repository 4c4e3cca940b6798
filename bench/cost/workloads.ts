import { randomUUID } from "node:crypto";
import { AGENT_TOOLS, fileText, LINE, TASK } from "../support/agent.ts";
import { type Ask, ask, askOf, check, send } from "../support/ask.ts";
import { chainScript } from "../support/scripts.ts";

const QUESTION = "What is the weather like in Paris and in Rome today?";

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
const AGENT_HEAD = askOf("agent", { stream: true, store: true, tools: AGENT_TOOLS }).body.slice(
  0,
  -1,
);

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

/**
 * A whole task by `previous_response_id`, in which each turn adds 5 kB. The engine's call names the
 * number of steps that reached it. The first turn at which a peer lost some is noted in `lostAt`, and
 * the chain goes on.
 */
async function runChain(gateway, turns: number): Promise<number> {
  const task = randomUUID();
  let context: object = { input: [{ role: "user", content: `Task ${task}. ${TASK}.` }] };

  for (let step = 0; step < turns; step++) {
    const turn = askOf("chain", { stream: true, store: true, tools: AGENT_TOOLS, ...context });
    const text = await (await send(gateway, turn.body)).body.text();
    const arrived = Number(/file-(-?\d+)\.ts/.exec(text)?.[1] ?? step);
    const { id, output } = check(gateway, turn.model, text, chainScript(arrived));
    if (arrived !== step) {
      if (gateway.name === "Callsign")
        throw new Error(`Callsign lost history in turn ${step + 1}.`);
      gateway.lostAt ??= step + 1;
    }

    const { call_id } = output.find(({ type }) => type === "function_call");
    context = {
      previous_response_id: id,
      input: [{ type: "function_call_output", call_id, output: fileText(task, step) }],
    };
  }
  return turns;
}

/** Does one client's next piece of work, and gives the number of requests that this took. */
export type Client = (gateway) => Promise<number>;

/** 32 clients, each with its own function that makes its next request. */
export const clientsOf = (begin: () => () => Ask): Client[] =>
  Array.from({ length: 32 }, begin).map((next) => async (gateway) => {
    await ask(gateway, next());
    return 1;
  });

export const repeating = (request: Ask) => clientsOf(() => () => request);

/** `store` is spelt out because the gateways' defaults differ. */
const asking = (model: string, fields = {}) =>
  repeating(askOf(model, { input: QUESTION, store: true, ...fields }));

/** Each gives the clients for one gateway. */
export const WORKLOADS: Record<string, () => Client[]> = {
  short: () => asking("short"),
  burst: () => asking("burst", { stream: true }),
  paced: () => asking("paced", { stream: true }),
  tools: () => asking("tools", { stream: true, tools: AGENT_TOOLS.slice(0, 1) }),
  agent: () => clientsOf(agent),
  // No history is ever seen twice, so all of each has to be stored.
  cold: () => clientsOf(() => () => agentAsk(randomUUID(), 69)),
  "chain-100": () => [(gateway) => runChain(gateway, 100)],
  chain: () => [(gateway) => runChain(gateway, 200)],
};
