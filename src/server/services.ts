import type { Dialect } from "../protocol/dialects.ts";
import type { Limits } from "../protocol/limits.ts";
import type { ModelTable } from "../routing/model-table.ts";
import type { Failover } from "../routing/settings.ts";
import type { Pacing } from "../turn/heartbeat.ts";
import type { ToolHost } from "../turn/hosted/tool-host.ts";
import type { UnansweredCalls } from "../turn/pair-calls.ts";
import type { Store } from "../turn/store.ts";
import type { Admission, TenantLimits } from "./admission.ts";
import type { Authenticate } from "./auth.ts";
import type { BackgroundRuns } from "./background/background-runs.ts";
import type { Metrics } from "./metrics/metrics.ts";
import type { RunningTurns } from "./running-turns.ts";
import type { Sites } from "./site-guard.ts";
import type { TraceKeeper } from "./traces/trace-keeper.ts";

/** All that the routes work with. */
export interface Services {
  store: Store;
  /** False when no response is to be stored, whatever its request says. */
  storesResponses: boolean;
  toolHost: ToolHost;
  metrics: Metrics;
  traces: TraceKeeper;
  limits: Limits;
  sites: Sites;
  dialect: Dialect;
  unansweredCalls: UnansweredCalls;
  pacing: Pacing;
  socketLifetimeMs: number;
  turns: RunningTurns;
  background: BackgroundRuns;
  admission: Admission;
  /** A reload replaces this, so read it anew for each request. */
  current: Reloadable;
}

export interface Reloadable {
  models: ModelTable;
  failover: Failover;
  hasKeys: boolean;
  /** The keys that could turn up in a tenant's trace. To hide others' would confirm a guess. */
  secretsFor(tenant: string): string[];
  /** For the API. */
  authenticate: Authenticate;
  authenticateOperator: Authenticate;
  limitsOf(tenant: string): TenantLimits;
}
