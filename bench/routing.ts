/** How well the policies keep caches warm and load even. docs/routing.md has the method. */
import { POLICY_NAMES } from "../src/routing/settings.ts";
import { CLIENTS, simulate } from "./support/fleet-simulation.ts";

const [STORED] = Object.keys(CLIENTS);

const runs = [
  ...Object.keys(CLIENTS).flatMap((client) =>
    [16, 64, 256].map((agents) => ({ policy: "cache_aware", client, agents })),
  ),
  ...POLICY_NAMES.slice(1).map((policy) => ({ policy, client: STORED, agents: 64 })),
];

console.table(
  runs.map((run) => {
    const { warm, busiest } = simulate(run);
    return {
      ...run,
      "warm follow-ups": `${(100 * warm).toFixed(1)}%`,
      "busiest / mean": busiest.toFixed(2),
    };
  }),
);
