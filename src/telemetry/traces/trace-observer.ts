import type { Dialect } from "../../protocol/dialects.ts";
import type { ApiError } from "../../protocol/errors.ts";
import { mintId } from "../../protocol/ids.ts";
import type { Item } from "../../protocol/items.ts";
import { isCall } from "../../protocol/items.ts";
import { unixTime } from "../../protocol/response.ts";
import type { Tap } from "../../turn/backend.ts";
import type { Observer, TurnStats } from "../../turn/observer.ts";
import type { TraceSummary } from "./trace.ts";
import type { TraceStore } from "./trace-store.ts";

interface TraceObserverOptions {
  traces: TraceStore;
  /** The configured dialect, so that a trace holds events just as the client received them. */
  dialect: Dialect;
  /**
   * The keys to redact from a tenant's traces. Other tenants' keys are left out, because redacting
   * one would confirm a guess at it.
   */
  secretsFor(tenant: string): string[];
}

/** Records both sides of each turn that is to be traced, and saves the trace when the turn ends. */
export function traceObserver({ traces, dialect, secretsFor }: TraceObserverOptions): Observer {
  return {
    turnStarted({ request, requestId, tenant, providerKey, memory }) {
      const trace = traces.begin(request, memory, () =>
        [...secretsFor(tenant), providerKey ?? []].flat(),
      );
      if (!trace) return undefined;
      let tap: Tap | undefined;
      let isStreamed = false;

      const save = (
        outcome: Pick<TraceSummary, "id" | "status" | "stored">,
        { repairs }: TurnStats,
        error?: ApiError,
        output: Item[] = [],
      ) => {
        const origin = { request_id: requestId, created_at: unixTime(), model: request.model };
        const callIds = output.filter(isCall).map(({ call_id }) => call_id);
        traces.end(
          trace,
          tenant,
          { ...outcome, ...origin, error: error?.message, repairs },
          callIds,
        );
      };

      return {
        wantsContent: true,
        observe(event) {
          switch (event.type) {
            case "attempt_started":
              tap = trace.openTap(event.upstream, event.worker.id);
              return;
            case "upstream_request":
              return tap?.sent(event);
            case "upstream_status":
              return tap?.answered(event.status);
            case "upstream_data":
              return tap?.received(event.chunk);
            case "repaired":
              return trace.repaired(event.repair);
            case "event_sent":
              isStreamed = true;
              return trace.sentToClient("event", dialect.event(event.event));
            case "turn_refused":
              // If the request reached no upstream, a trace would add nothing to its error.
              if (!trace.hasExchange) return;
              return save(
                { id: mintId("trace"), status: "failed", stored: false },
                event.stats,
                event.error,
              );
            case "turn_ended": {
              const { response, error, storageError } = event.result;
              const { id, status, output } = response;
              if (!isStreamed) trace.sentToClient("response", dialect.response(response));
              return save(
                { id, status, stored: response.store && !storageError },
                event.stats,
                error,
                output,
              );
            }
          }
        },
      };
    },
  };
}
