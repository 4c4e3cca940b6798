import { get } from "node:http";
import { text } from "node:stream/consumers";
import { authorizationOf } from "./tenants.ts";
import { eventually } from "./waiting.ts";

const POLL_MS = 50;

function readMetrics({ origin }) {
  const options = { agent: false, headers: authorizationOf("operator") };
  return new Promise((resolve, reject) => {
    get(`${origin}/metrics`, options, (reply) => resolve(text(reply))).on("error", reject);
  });
}

/** The value of one of the gauges `callsign_memory_…_bytes`, as it is written. */
export async function readMemoryGauge(life, name) {
  return new RegExp(`^callsign_memory_${name}_bytes (\\S+)$`, "m").exec(
    await readMetrics(life),
  )?.[1];
}

/** Once every client has left, the memory budget has to be empty. */
export async function auditMemory(life, ledger, when) {
  let held;
  await eventually(async () => {
    held = await readMemoryGauge(life, "held");
    return !(Number(held) > 0);
  }, POLL_MS);
  if (held !== "0") ledger.violated("leak", `memory is still held ${when}`, held ?? "no gauge");
}
