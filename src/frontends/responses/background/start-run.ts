import { toApiError } from "../../../protocol/errors.ts";
import type { CreateRequest } from "../../../protocol/request.ts";
import { asQueued, type ResponseObject } from "../../../protocol/response.ts";
import { logError } from "../../../telemetry/event-log.ts";
import type { CommitPort } from "../../../turn/ports.ts";
import type { Transport } from "../../frontend.ts";
import type { RequestContext } from "../../http/request-context.ts";
import type { ResponsesDependencies } from "../responses-frontend.ts";
import { Journal } from "./journal.ts";

/** Starts a turn that outlives its request. Returns the queued response, or throws a refusal. */
export function startRun(
  request: CreateRequest,
  context: RequestContext,
  dependencies: Pick<ResponsesDependencies, "gateway" | "store" | "timings" | "background">,
  toolsOmitted: Transport["toolsOmitted"],
): Promise<ResponseObject> {
  const { tenant, requestId, caller, memory, log } = context;
  const controller = new AbortController();
  const { store, timings, background } = dependencies;
  const { writer, pacer } = background;
  const journal = new Journal({ tenant, controller, memory, timings, writer, pacer });
  let id: string | undefined;

  // Cancel if the client disconnects before the run begins, since it has no id to fetch it by.
  const { signal: clientSignal } = context.controller;
  const cancel = () => controller.abort();
  if (clientSignal.aborted) cancel();
  clientSignal.addEventListener("abort", cancel);

  return new Promise((resolve, reject) => {
    const commit: CommitPort = {
      commit: (turn, store, closing) => journal.commit(turn, store, closing),
      async begin(turn) {
        controller.signal.throwIfAborted();
        clientSignal.removeEventListener("abort", cancel);

        await store.forTenant(tenant).openRun(turn);
        id = turn.response.id;
        journal.open(id);
        background.add(id, journal);
        resolve(asQueued(turn.response));
      },
    };

    async function run(): Promise<void> {
      try {
        await dependencies.gateway.runTurn(
          request,
          { tenant, requestId, caller, memory, log, controller },
          { sink: journal, commit, toolsOmitted },
        );
      } catch (error) {
        if (id) logError(log, toApiError(error), { response_id: id, tenant });
        else reject(controller.signal.aborted ? controller.signal.reason : error);
      } finally {
        // If the run's end could not be stored, its heartbeat now stops, and the reaper fails it.
        if (id) background.remove(id);
        journal.close();
      }
    }
    void run();
  });
}
