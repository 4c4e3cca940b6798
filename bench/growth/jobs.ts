import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { AGENT_TOOLS } from "../support/agent.ts";
import { ask, askOf } from "../support/ask.ts";
import { median, printTable, progress } from "../support/figures.ts";
import { newFolder } from "../support/process.ts";
import { startRouter } from "../support/router.ts";

const question = (turn: number) => ({
  role: "user",
  content: `Question ${turn}: ${"and so on, ".repeat(40)}`,
});

export async function startOnFile(engine, db = join(newFolder(), "callsign.db"), nodeFlags = []) {
  const router = {
    name: "Callsign",
    db,
    ...(await startRouter(["--upstream", engine.origin, "--db", db], nodeFlags)),
  };
  await ask(router, askOf("short", { input: "Hi" }));
  return router;
}

/** Gives the last response's id, and the whole history as a client would send it. */
async function converse(router, turns: number, isResent: boolean) {
  const history = [];
  let id: string | undefined;
  for (let turn = 0; turn < turns; turn++) {
    history.push(question(turn));
    const context = isResent
      ? { input: history }
      : { previous_response_id: id, input: history.slice(-1) };
    const response = await ask(router, askOf("short", context));
    history.push(...response.output);
    id = response.id;
  }
  return { id, history };
}

const large = (bytes: number) => (router) =>
  ask(router, askOf("short", { input: randomUUID() + "word ".repeat(bytes / 5) }));

const calling = (model: string) => (router) =>
  ask(router, askOf(model, { input: "Hi", stream: true, tools: AGENT_TOOLS.slice(0, 1) }));

const JOBS = {
  "A chain of 100 turns": (router) => converse(router, 100, false),
  "A chain of 1,000 turns": (router) => converse(router, 1000, false),
  "100 turns, each resending all": (router) => converse(router, 100, true),
  "1,000 turns, each resending all": (router) => converse(router, 1000, true),
  "An input of 1 MB": large(1e6),
  "An input of 10 MB": large(1e7),
  "Arguments of 100 kB, 4 bytes to a delta": calling("arguments-100k"),
  "Arguments of 1 MB, 4 bytes to a delta": calling("arguments-1m"),
};

/** Each job has a process and a database to itself. */
export async function measureJobs(engine, { nodeFlags }) {
  const rows = [];
  for (const [name, job] of Object.entries(JOBS)) {
    progress(name);
    const router = await startOnFile(engine, undefined, nodeFlags);
    const [cpuMs, megabytes] = [router.cpuMs(), router.megabytes()];
    await job(router);
    const used = [router.cpuMs() - cpuMs, router.peakMegabytes() - megabytes];
    await router.stop();
    rows.push([name, ...used, statSync(router.db).size / 1e6]);
  }
  return rows;
}

/** One more turn on the same context, in each of the ways in which a client can bring that. */
export async function measureHistory(engine, { nodeFlags }) {
  const router = await startOnFile(engine, undefined, nodeFlags);
  const rows = [];

  for (const [turns, repeats] of [
    [1000, 10],
    [100, 40],
  ]) {
    progress(`A further turn after ${turns}`);
    const { id, history } = await converse(router, turns, false);
    const whole = [...history, question(turns)];
    const ways = [
      { previous_response_id: id, input: [question(turns)] },
      { input: whole },
      { input: whole, store: false },
    ];

    const costs = ways.map(() => []);
    for (let round = 0; round < 5; round++) {
      for (const [at, way] of ways.entries()) {
        const [request, before] = [askOf("short", way), router.cpuMs()];
        for (let count = 0; count < repeats; count++) await ask(router, request);
        costs[at].push((router.cpuMs() - before) / repeats);
      }
    }
    const ratio = median(costs[0].map((ms, round) => ms / costs[2][round]));
    rows.unshift([`After ${turns.toLocaleString("en-US")} turns`, ...costs.map(median), ratio]);
  }
  await router.stop();

  printTable(
    [
      "CPU of a further turn, ms",
      "From storage",
      "Sent whole",
      "Sent whole, with `store: false`",
      "First ÷ last",
    ],
    rows,
  );
  const name = "A further turn after 1,000 stored ones ÷ the same sent whole with `store: false`";
  return { targets: [{ name, measured: rows.at(-1).at(-1), atMost: 0.5 }] };
}
