import { secretsOf } from "../backends/upstream.ts";
import type { Config } from "../config/schema.ts";
import type { TenantLimits } from "../config/tenants.ts";
import { connectUpstreams } from "../routing/connect-upstreams.ts";
import type { ModelTable } from "../routing/model-table.ts";
import type { FailoverSettings } from "../routing/settings.ts";
import type { Observe } from "../turn/observer.ts";
import type { Authenticate } from "./auth.ts";
import { authenticator, byProviderKey } from "./auth.ts";

/** The parts of the configuration that a reload replaces. Read them anew for each request. */
export interface LiveSettings {
  models: ModelTable;
  failover: FailoverSettings;
  hasKeys: boolean;
  /** Authenticates a request to one of the APIs. */
  authenticate: Authenticate;
  /** Authenticates a request for metrics or worker status, where no provider key is accepted. */
  authenticateOperator: Authenticate;
  limitsOf(tenant: string): TenantLimits;
  /** The keys that must be redacted from a tenant's traces. */
  secretsFor(tenant: string): string[];
}

export async function connectLiveSettings(config: Config, observe: Observe): Promise<LiveSettings> {
  const { keys, upstreams, failover, tenants, tenant_limits } = config;
  const byOwnKeys = authenticator(keys);
  const limits = new Map(
    Object.entries(tenants).map(([name, own]) => [name, { ...tenant_limits, ...own }]),
  );

  return {
    models: await connectUpstreams(config, observe),
    failover,
    hasKeys: keys.length > 0,
    authenticate: upstreams.some(({ forwardsKey }) => forwardsKey) ? byProviderKey : byOwnKeys,
    authenticateOperator: byOwnKeys,
    limitsOf: (tenant) => limits.get(tenant) ?? tenant_limits,
    secretsFor: (tenant) => [
      ...keys.flatMap((each) => (each.tenant === tenant ? each.key : [])),
      ...upstreams.flatMap(secretsOf),
    ],
  };
}
