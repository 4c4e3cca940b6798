import { fileURLToPath } from "node:url";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { startNginx } from "../peers/nginx.ts";
import { median, progress } from "../support/figures.ts";
import { startProcess } from "../support/process.ts";
import { startRouter } from "../support/router.ts";
import { cpuPerRequest } from "./load.ts";

const ROUNDS = 5;
const SECONDS = { warmUp: 12, round: 2 };

async function startBareProxy(engine: string) {
  const port = await findFreePort();
  const main = fileURLToPath(new URL("bare-proxy.mjs", import.meta.url));
  return startProcess([process.execPath, main, `${port}`, engine], port);
}

/** What each layer adds to a short request. Gives the rows of a table. */
export async function measureLayers({ origin }) {
  progress("The layers of a short request");
  const upstream = ["--upstream", origin];
  const layers = [
    { name: "nginx", ...(await startNginx({ engine: origin, protocol: "chat" })) },
    { name: "Fastify and undici alone", ...(await startBareProxy(origin)) },
    {
      name: "Callsign, storing nothing",
      ...(await startRouter([...upstream, "--history-backend", "none"])),
    },
    { name: "Callsign", ...(await startRouter(upstream)) },
  ];

  async function runAll(seconds: number): Promise<number[]> {
    const costs = [];
    for (const layer of layers) costs.push(await cpuPerRequest(layer, "short", seconds));
    return costs;
  }

  await runAll(SECONDS.warmUp);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await runAll(SECONDS.round));
  for (const layer of layers) await layer.stop();

  return layers.map(({ name }, at) => [
    name,
    median(rounds.map((costs) => costs[at])),
    median(rounds.map((costs) => costs[at] / costs[0])),
  ]);
}
