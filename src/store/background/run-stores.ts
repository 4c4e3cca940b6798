import type { PackedEvent } from "../../turn/packed-events.ts";
import type { RunStore, SharedRunStore } from "../../turn/run-store.ts";
import type { FinishedTurn } from "../../turn/store.ts";
import { hasTurn, lacksResponse } from "../commit-checks.ts";
import type { SqlDatabase } from "../sql/database.ts";
import type { Scope } from "../sql/tables.ts";
import type { Transactions } from "../sql/transactions.ts";
import { readJournal, readSnapshot } from "./journal.ts";
import type { SharedScope } from "./json-rows.ts";
import * as runs from "./runs.ts";
import { appendToJournals, findOpenRuns, listRuns, renewRuns } from "./shared-runs.ts";
import { TransactionQueue } from "./transaction-queue.ts";

export interface RunStores {
  shared: SharedRunStore;
  forTenant(tenant: string, scoped: ReturnType<Transactions["forTenant"]>): RunStore;
}

const NO_TENANT = "";

/**
 * The part of the store that serves background runs. Each method is one transaction. A process
 * writes one batch and renews its heartbeats one at a time, and neither waits in these queues, so
 * background work uses at most eight connections.
 */
export function runStores(transactions: Transactions, database: SqlDatabase): RunStores {
  const writes = new TransactionQueue(3, 2);
  // Ending a run from its journal loads its whole output, and must succeed when a tenant has no
  // memory to spare. So it is not counted, and only one runs at a time.
  const rebuilds = new TransactionQueue(1, 1);
  const reads = new TransactionQueue(2, 2);
  const polls = new TransactionQueue(1, 1);

  const poll = <Result>(work: (scope: SharedScope) => Promise<Result>) =>
    polls.run(NO_TENANT, () => transactions.read((db) => work({ db, database })));
  const shared = transactions.forTenant(NO_TENANT);

  return {
    shared: {
      listRuns: () => poll(listRuns),
      findOpenRuns: (ids) => poll((scope) => findOpenRuns(scope, ids)),
      renewRuns: shared.write(renewRuns),
      appendToJournals: shared.write(appendToJournals),
    },

    forTenant(tenant, { read, write }) {
      const queued =
        <Parameters extends unknown[], Result>(
          queue: TransactionQueue,
          method: (...parameters: Parameters) => Promise<Result>,
        ) =>
        (...parameters: Parameters) =>
          queue.run(tenant, () => method(...parameters));

      return {
        openRun: queued(writes, write(runs.openRun, hasRun)),
        finishRun: queued(writes, write(runs.finishRun, hasFinishedRun)),
        cancelRun: queued(rebuilds, queued(writes, write(runs.cancelRun))),
        failRun: queued(rebuilds, queued(writes, write(runs.failRun))),
        readSnapshot: queued(reads, read(readSnapshot)),
        readJournal: queued(reads, read(readJournal)),
      };
    },
  };
}

async function hasRun(scope: Scope, { response }: Omit<FinishedTurn, "output">) {
  return !(await lacksResponse(scope, response.id));
}

async function hasFinishedRun(scope: Scope, turn: FinishedTurn, _events: PackedEvent[]) {
  await runs.lockRun(scope, turn.response.id);
  return hasTurn(scope, turn);
}
