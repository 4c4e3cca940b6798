import { startGateway } from "../peers/gateways.ts";
import { post } from "../support/ask.ts";
import { median, printTable, progress } from "../support/figures.ts";
import { startPostgres } from "../support/postgres.ts";

const SIZES = [400, 40_000];
const BATCH = 400;
const ROUNDS = 5;
const APPENDS = 20;

const message = (role: string) => ({ type: "message", role, content: "And so on. ".repeat(10) });

/** The four items of one turn with a call. */
const turnOf = (call_id: string) => [
  message("user"),
  { type: "function_call", call_id, name: "tool_0", arguments: "{}" },
  { type: "function_call_output", call_id, output: "Sunny" },
  message("assistant"),
];

/** Gives the path of a new conversation's items. */
async function fill(router, size: number): Promise<string> {
  const { id } = await post(router, "/v1/conversations", {});
  const path = `/v1/conversations/${id}/items`;
  for (let held = 0; held < size; held += BATCH) {
    const turns = Array.from({ length: BATCH / 4 }, (_, at) => turnOf(`call_${held + at}`));
    await post(router, path, { items: turns.flat() });
  }
  return path;
}

/** The CPU time of appending one item, which includes PostgreSQL's. */
async function measureOn(engine, nodeFlags: string[], postgres?) {
  const db = await postgres?.freshDatabase();
  const router = await startGateway(
    "Callsign",
    { engine: engine.origin, protocol: "chat", db },
    nodeFlags,
  );
  const cpuMs = () => router.cpuMs() + (postgres?.cpuMs() ?? 0);
  const paths = [];
  for (const size of SIZES) paths.push(await fill(router, size));

  const costs = SIZES.map(() => []);
  // The round before the first is a warm-up.
  for (let round = -1; round < ROUNDS; round++) {
    for (const [at, path] of paths.entries()) {
      const before = cpuMs();
      for (let count = 0; count < APPENDS; count++)
        await post(router, path, { items: [message("user")] });
      if (round >= 0) costs[at].push((cpuMs() - before) / APPENDS);
    }
  }
  await router.stop();

  const [small, large] = costs;
  return [median(small), median(large), median(large.map((ms, round) => ms / small[round]))];
}

export async function measureAppends(engine, { nodeFlags }) {
  progress("Appending to a conversation");
  const rows = [["SQLite", ...(await measureOn(engine, nodeFlags))]];
  const postgres = await startPostgres();
  rows.push(["PostgreSQL", ...(await measureOn(engine, nodeFlags, postgres))]);
  await postgres.stop();

  printTable(["CPU of appending an item, ms", "At 400 items", "At 40,000", "Ratio"], rows);
  const targets = rows.map(([database, , , measured]) => ({
    name: `Appending an item at 40,000 items ÷ at 400, on ${database}`,
    measured,
    atMost: 2,
  }));
  return { targets };
}
