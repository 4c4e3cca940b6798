import type { RunStore, SharedRunStore, WrittenEvent } from "../../turn/run-store.ts";
import type { FinishedTurn } from "../../turn/store.ts";
import { hasTurn, lacksResponse } from "../commit-checks.ts";
import type { SqlDatabase } from "../sql/database.ts";
import type { Scope } from "../sql/tables.ts";
import type { Transactions } from "../sql/transactions.ts";
import { readJournal } from "./journal.ts";
import * as runs from "./runs.ts";

export interface RunStores {
  shared: SharedRunStore;
  forTenant(tenant: string, scoped: ReturnType<Transactions["forTenant"]>): RunStore;
}

/** The part of the store that serves background runs. Each method is one transaction. */
export function runStores(transactions: Transactions, _database: SqlDatabase): RunStores {
  return {
    shared: { listRuns: (ids) => transactions.read((db) => runs.listRuns(db, ids)) },
    forTenant: (_tenant, { read, write }) => ({
      openRun: write(runs.openRun, hasRun),
      journalEvents: write(runs.journalEvents),
      finishRun: write(runs.finishRun, hasFinishedRun),
      cancelRun: write(runs.cancelRun),
      failRun: write(runs.failRun),
      renewRuns: write(runs.renewRuns),
      readJournal: read(readJournal),
    }),
  };
}

async function hasRun(scope: Scope, { response }: Omit<FinishedTurn, "output">) {
  return !(await lacksResponse(scope, response.id));
}

async function hasFinishedRun(scope: Scope, turn: FinishedTurn, _events: WrittenEvent[]) {
  await runs.lockRun(scope, turn.response.id);
  return hasTurn(scope, turn);
}
