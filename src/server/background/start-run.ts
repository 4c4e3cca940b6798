import { toApiError } from "../../protocol/errors.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import { asQueued, type ResponseObject } from "../../protocol/response.ts";
import type { TenantStore } from "../../turn/store.ts";
import type { Asker } from "../model-request.ts";
import { logError } from "../send-error.ts";
import { serveTurn, type Transport } from "../serve-turn.ts";
import type { Services } from "../services.ts";
import { Journal } from "./journal.ts";

/** Starts a turn that outlives its request. It gives the queued response, or throws a refusal. */
export function startRun(
  request: CreateRequest,
  asker: Asker,
  services: Services,
  toolsOmitted: Transport["toolsOmitted"],
): Promise<ResponseObject> {
  const { tenant, log } = asker;
  const controller = new AbortController();
  const journal = new Journal(services.store.forTenant(tenant), controller, services.pacing);
  let id: string | undefined;

  // A client that leaves while it waits for its tenant's turn has no id to come back for.
  const { signal: waiting } = asker.controller;
  const giveUp = () => controller.abort();
  if (waiting.aborted) giveUp();
  waiting.addEventListener("abort", giveUp);

  return new Promise((resolve, reject) => {
    const transport: Transport = {
      stream: journal,
      toolsOmitted,
      adapt: (setting) => ({ ...setting, store: committingThrough(journal, setting.store) }),
      async admitted(turn) {
        controller.signal.throwIfAborted();
        waiting.removeEventListener("abort", giveUp);

        await journal.open(turn);
        id = turn.response.id;
        services.background.add(id, { tenant, journal });
        resolve(asQueued(turn.response));
      },
    };

    async function run(): Promise<void> {
      try {
        await serveTurn(request, { ...asker, controller }, services, transport);
      } catch (error) {
        if (id) logError(log, toApiError(error), { response_id: id, tenant });
        else reject(controller.signal.aborted ? controller.signal.reason : error);
      } finally {
        // If its end could not be stored, its heart now stops, and it is failed as a dead one is.
        if (id) services.background.remove(id);
        journal.close();
      }
    }
    void run();
  });
}

function committingThrough(journal: Journal, store: TenantStore): TenantStore {
  return {
    ...store,
    commitTurn: (turn) => journal.commit(store, turn),
    async lockConversation(id, signal) {
      const lease = await store.lockConversation(id, signal);
      return { ...lease, store: committingThrough(journal, lease.store) };
    },
  };
}
