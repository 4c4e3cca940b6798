import { describe, expect, it, onTestFinished, vi } from "vitest";
import { unixTime } from "../../src/protocol/response.ts";
import { openStore } from "../../src/store/open.ts";
import { startRetention } from "../../src/store/retention.ts";
import { NO_ROWS, rowsIn, temporaryDatabase, withDatabase } from "../support/database.ts";
import { describeWithPostgres } from "../support/postgres.ts";
import { eventually } from "./replicas.ts";
import { commit, converse, LONG_AGO } from "./turns.ts";

const DAY = 86_400;

async function open(location) {
  const store = await openStore(location);
  onTestFinished(() => store.close());
  const log = { info: vi.fn(), warn: vi.fn() };

  function start(seconds) {
    const stop = startRetention(store, seconds, log);
    onTestFinished(stop);
    return stop;
  }
  return { team: store.forTenant("team"), log, start };
}

async function commitOldChain(team, length) {
  let last;
  for (let at = 0; at < length; at++) {
    last = await commit(team, { previous_response_id: last, created_at: LONG_AGO, input: ["old"] });
  }
}

async function expectBacklogErased(location) {
  const { team, log, start } = await open(location);
  await commitOldChain(team, 60);
  await converse(team, ["idle"]);
  await commit(team, { created_at: unixTime() - DAY / 2, input: ["recent"] });
  start(DAY);

  await eventually(() => expect(log.info).toHaveBeenCalled());
  expect(log.info.mock.calls).toEqual([
    [{ responses: 60, conversations: 1, files: 0, vector_stores: 0 }, "Old data deleted"],
  ]);
  const rows = await rowsIn(location);
  expect(rows).toMatchObject({ conversations: [], responses: [{}], items: [{ id: "recent" }] });
}

describe("retention on SQLite", () => {
  it("erases a backlog of several batches", () => expectBacklogErased(temporaryDatabase()));

  it("stops after the batch that it is at", async () => {
    const path = temporaryDatabase();
    const { team, log, start } = await open(path);
    await commitOldChain(team, 60);
    await start(DAY)();

    expect(log.info.mock.calls).toMatchObject([[{ responses: 50 }, "Old data deleted"]]);
  });

  it("warns when the database fails, and tries again", async () => {
    const path = temporaryDatabase();
    const { team, log, start } = await open(path);
    await commitOldChain(team, 1);
    const run = (sql) => withDatabase(path, (file) => file.exec(sql));
    run("create trigger fault before delete on items begin select raise(abort, 'on fire'); end");
    start(1);

    await eventually(() => expect(log.warn).toHaveBeenCalled());
    expect(log.warn.mock.calls[0][0].error).toContain("on fire");
    run("drop trigger fault");
    await eventually(async () => expect(await rowsIn(path)).toEqual(NO_ROWS));
  });
});

describeWithPostgres("retention on PostgreSQL", (server) => {
  it("erases a backlog of several batches", async () =>
    expectBacklogErased(await server.freshDatabase()));
});
