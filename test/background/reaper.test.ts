import { pino } from "pino";
import { expect, it, onTestFinished, vi } from "vitest";
import { Reaper } from "../../src/frontends/responses/background/reaper.ts";
import { openStore } from "../../src/store/open.ts";
import { eventually } from "../store/replicas.ts";
import { openFor } from "../store/transfers.ts";
import { turnOf } from "../store/turns.ts";
import { describeWithPostgres } from "../support/postgres.ts";

const INTERVAL_MS = 2000;

describeWithPostgres("a run whose heartbeat stands still", (server) => {
  /** `sweep` has another replica's reaper look so many times, and gives the run's status. */
  async function start({ isConnected }) {
    const db = await server.freshDatabase();
    const [owner, store] = [await openStore(db), await openFor(db)];
    const turn = turnOf({ background: true });
    await owner.forTenant("team").openRun(turn);
    if (isConnected) onTestFinished(() => owner.close());
    else await owner.close();
    await eventually(async () => expect(await store.listRuns()).toMatchObject([{ isConnected }]));

    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => void vi.useRealTimers());
    const reaper = new Reaper(store, pino({ level: "silent" }), INTERVAL_MS, () => {});

    return async function sweep(count, gapMs = INTERVAL_MS) {
      for (let done = 0; done < count; done++) {
        vi.advanceTimersByTime(gapMs);
        await reaper.sweep(() => false);
      }
      return (await store.forTenant("team").getResponse(turn.response.id)).status;
    };
  }

  it.each([
    ["10 s if its process has lost its connection", false, 5],
    ["a minute if its process is still connected", true, 30],
  ])("is failed after %s", async (_, isConnected, sweeps) => {
    const sweep = await start({ isConnected });
    expect([await sweep(sweeps), await sweep(1)]).toEqual(["queued", "failed"]);
  });

  it("is watched anew by a reaper that was itself stalled", async () => {
    const sweep = await start({ isConnected: false });
    await sweep(5);
    const statuses = [await sweep(1, 3 * INTERVAL_MS), await sweep(4), await sweep(1)];
    expect(statuses).toEqual(["queued", "queued", "failed"]);
  });
});
