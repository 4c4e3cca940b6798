import type { Inspector } from "../../turn/inspector.ts";
import type { MemoryAccount } from "../../turn/memory.ts";
import { Reservation } from "../reservation.ts";
import type { Scope } from "../sql/tables.ts";
import type { Transactions } from "../sql/transactions.ts";
import { getTrace, listTraces, saveTrace } from "../traces.ts";
import { find } from "./find.ts";
import { listConversations, listModels, listResponses } from "./lists.ts";
import { showConversation, showThread } from "./timelines.ts";

export function sqlInspector(
  transactions: Transactions,
  tenant: string,
  memory?: MemoryAccount,
): Inspector {
  const { write } = transactions.forTenant(tenant);
  const read =
    <Parameters extends unknown[], Result>(
      work: (scope: Scope, ...parameters: Parameters) => Promise<Result>,
    ) =>
    (...parameters: Parameters) =>
      Reservation.run(memory, (reservation) => {
        const reserve = (bytes: number) => reservation.take(bytes);
        return transactions.read((db) =>
          work({ ...transactions.scope(db, tenant), reserve }, ...parameters),
        );
      });

  return {
    listResponses: read(listResponses),
    listConversations: read(listConversations),
    listModels: read(listModels),
    find: read(find),
    showThread: read(showThread),
    showConversation: read(showConversation),
    saveTrace: write(saveTrace),
    listTraces: read(listTraces),
    getTrace: read(getTrace),
  };
}
