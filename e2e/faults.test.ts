import { describe, expect, it } from "vitest";
import { FAULTS } from "./faults/deal-faults.ts";
import { runFaults } from "./faults/run-faults.ts";
import { STYLES } from "./faults/session.ts";
import { describeWith } from "./support/programs.ts";

const PLAN = { seed: 1, kills: 4, turns: 400, agents: 16 };

const MUST_OCCUR = [
  ...FAULTS,
  ...STYLES.map((style) => `turns by ${style}`),
  ...["turns streamed", "turns in the background", "full disks"],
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
  }, 600_000);
}

describe.runIf(process.platform === "linux")("the command, under faults", () => {
  describe("on SQLite", () => itSurvives("sqlite"));
  describeWith(["postgres"], "on PostgreSQL", () => itSurvives("postgres"));
});
