import { describe, expect, it } from "vitest";
import { FAULTS } from "./faults/deal-faults.ts";
import { LOADS } from "./faults/overload/loads/all.ts";
import { runFaults } from "./faults/run-faults.ts";
import { MCP_TRANSPORTS } from "./faults/script.ts";
import { STYLES } from "./faults/session.ts";
import { describeWith } from "./support/programs.ts";

/** Every load that leaves the router running, all at once. */
const MIX = Object.keys(LOADS).filter((name) => !LOADS[name].restarts);
const overload = { size: "brief", trials: [MIX], mixes: 0, isTimed: false };

const PLAN = { seed: 1, kills: 4, turns: 400, agents: 16, overload };

const MUST_OCCUR = [
  ...FAULTS,
  ...STYLES.map((style) => `turns by ${style}`),
  ...["turns streamed", "turns in the background", "turns on a WebSocket", "full disks"],
  ...MCP_TRANSPORTS.map((transport) => `turns with MCP over ${transport}`),
  ...["responses deleted", "conversations deleted", "descendants continued"],
];

function itSurvives(database) {
  it("loses nothing and leaves nothing behind", async () => {
    const { counts, violations } = await runFaults({ ...PLAN, database });

    expect(violations).toEqual([]);
    expect(counts.kills).toBe(PLAN.kills);
    const completed = counts["stored as completed"] + counts["responses found gone"];
    expect(completed).toBeGreaterThanOrEqual(PLAN.turns);
    expect(Object.keys(counts)).toEqual(expect.arrayContaining(MUST_OCCUR));
    for (const name of ["overload served", "overload shed", "turns of the second tenant"])
      expect(counts[name], name).toBeGreaterThan(0);
  }, 600_000);
}

describe.runIf(process.platform === "linux")("the command, under faults", () => {
  describe("on SQLite", () => itSurvives("sqlite"));
  describeWith(["postgres"], "on PostgreSQL", () => itSurvives("postgres"));
});
