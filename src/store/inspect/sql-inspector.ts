import type { Inspector } from "../../turn/inspector.ts";
import type { Transactions } from "../sql/transactions.ts";
import { getTrace, listTraces, saveTrace } from "../traces.ts";
import { find } from "./find.ts";
import { listConversations, listModels, listResponses } from "./lists.ts";
import { showConversation, showThread } from "./timelines.ts";

export function sqlInspector(transactions: Transactions, tenant: string): Inspector {
  const { read, write } = transactions.forTenant(tenant);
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
