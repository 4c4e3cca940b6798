import { fitBackend } from "../backends/accepted/fit-backend.ts";
import { DEMO_MODEL, demoBackend } from "../backends/demo-backend.ts";
import { DEFAULT_PROFILE } from "../backends/profile.ts";
import { replyRulesOf } from "../backends/reply-rules.ts";
import { identityOf, labelOf, type Upstream } from "../backends/upstream.ts";
import type { Limits } from "../protocol/limits.ts";
import type { Observe } from "../turn/observer.ts";
import { ModelTable } from "./model-table.ts";
import { Pool, type PoolOptions } from "./pool.ts";
import type { ChatCompletionsMode, FailoverSettings, PolicyName } from "./settings.ts";

export interface RoutedUpstream extends Upstream {
  profileName: string;
  policy: PolicyName;
  chatCompletions: ChatCompletionsMode;
  models?: Map<string, string>;
}

interface UpstreamsConfig {
  upstreams: RoutedUpstream[];
  limits: Limits;
  failover: FailoverSettings;
}

const DEMO: PoolOptions = {
  name: DEMO_MODEL,
  identity: DEMO_MODEL,
  policy: "round_robin",
  chatCompletions: "translate",
  // The demo model follows a script, and would only repeat itself if it were asked again.
  rules: replyRulesOf({
    profile: {
      ...DEFAULT_PROFILE,
      mend_calls: false,
      stream_arguments: true,
      format_with_tools: true,
    },
  }),
  models: new Map([[DEMO_MODEL, DEMO_MODEL]]),
  connections: new Map([[DEMO_MODEL, { backend: demoBackend }]]),
};

/**
 * Connects every upstream's workers and builds the model table, without waiting for any engine.
 * With no upstream, the table holds only the demo model.
 */
export async function connectUpstreams(
  { upstreams, limits, failover }: UpstreamsConfig,
  observe: Observe,
): Promise<ModelTable> {
  // Every step that can fail runs before any connection is opened, so a failure leaks none.
  const connectable = await Promise.all(
    upstreams.map(async (upstream) => ({
      upstream,
      connect: await upstream.definition.connect(upstream, limits, observe),
    })),
  );

  const plans = connectable.map(({ upstream, connect }): PoolOptions => {
    const { name, policy, models, urls, forwardsKey, profile } = upstream;
    const connections = urls.map((url) => {
      const { backend, http } = connect(url);
      return [labelOf(url), { backend: fitBackend(backend, upstream), http }] as const;
    });
    return {
      name,
      policy,
      models,
      rules: replyRulesOf(upstream),
      chatCompletions: connections.every(([, { http }]) => http)
        ? upstream.chatCompletions
        : "translate",
      identity: identityOf(upstream),
      clientKeyHeader: forwardsKey ? profile.api_key_header : undefined,
      connections: new Map(connections),
    };
  });
  for (const { name } of upstreams) observe({ type: "upstream_connected", upstream: name });
  return new ModelTable(
    (plans.length > 0 ? plans : [DEMO]).map((plan) => new Pool(plan, failover, observe)),
  );
}
