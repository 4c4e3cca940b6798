import { setTimeout as pause } from "node:timers/promises";
import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { secretsOf } from "../backends/upstream.ts";
import { mcpHost } from "../mcp/mcp-host.ts";
import { DIALECTS } from "../protocol/dialects.ts";
import { messageOf } from "../protocol/errors.ts";
import { isJsonObject } from "../protocol/json.ts";
import { connectUpstreams } from "../routing/connect-upstreams.ts";
import { Admission } from "../server/admission.ts";
import { buildApp, buildMetricsApp } from "../server/app.ts";
import { authenticator, byProviderKey } from "../server/auth.ts";
import { BackgroundRuns, type Pulse } from "../server/background/background-runs.ts";
import { watchConnections } from "../server/connections.ts";
import { Metrics } from "../server/metrics/metrics.ts";
import { RunningTurns } from "../server/running-turns.ts";
import type { Reloadable, Services } from "../server/services.ts";
import { TraceKeeper } from "../server/traces/trace-keeper.ts";
import { type Pacing, STANDARD_PACING } from "../turn/heartbeat.ts";
import type { Store } from "../turn/store.ts";
import type { Config } from "./config/schema.ts";

export interface Router {
  /** The origin, without `/v1`. */
  url: string;
  /** Takes new upstreams, keys and tenants' limits. Running turns end on the old ones. */
  reload(config: Config): Promise<void>;
  /** Stops taking requests, and settles once the running turns have ended and been stored. */
  close(): Promise<void>;
  /** Fails the running turns, and then drops whatever connections are left. */
  interrupt(): void;
}

const IDLE_SWEEP_MS = 20;

/** The time that failed turns get to be stored, and then their clients to read why. */
const STORING_MS = 3000;
const LAST_WORDS_MS = 500;

/** Puts the parts together and listens. The store stays the caller's to close. */
export async function startRouter(
  config: Config,
  store: Store,
  log: Logger,
  { beatMs, ...pacing }: Partial<Pacing & Pulse> = {},
): Promise<Router> {
  const metrics = new Metrics(log);
  const turns = new RunningTurns();
  const services: Services = {
    store,
    storesResponses: config.store_responses,
    toolHost: mcpHost(config.mcp),
    metrics,
    turns,
    background: new BackgroundRuns(store, log, { beatMs }),
    admission: new Admission(metrics.traffic.limited),
    current: await connect(config, metrics),
    traces: new TraceKeeper(config.traces, store, log),
    limits: config.limits,
    sites: config,
    dialect: DIALECTS[config.dialect],
    unansweredCalls: config.unanswered_calls,
    pacing: { ...STANDARD_PACING, stallMs: config.timeouts.unread * 1000, ...pacing },
    socketLifetimeMs: config.timeouts.websocket * 1000,
  };
  services.background.reaped = () => metrics.traffic.turnFailed("");
  store.watch(metrics.traffic.stored);
  metrics.traffic.countWaiting = () => services.admission.waiting;

  const app = buildApp(services, log);
  const metricsApp = config.metrics_port === undefined ? undefined : buildMetricsApp(services);
  const { closeIdle, closeAll } = watchConnections(app.server);

  async function close(): Promise<void> {
    // A connection whose turn ends would otherwise be kept alive for another request.
    const sweep = setInterval(closeIdle, IDLE_SWEEP_MS);
    await app.close().finally(() => clearInterval(sweep));
    await turns.ended();
    await Promise.all([services.background.stop(), services.traces.stop()]);
    await Promise.all([services.current.models.close(), metricsApp?.close()]);
  }

  async function listenAll(): Promise<string> {
    const { host, port, metrics_port = 0 } = config;
    if (metricsApp) await listen(metricsApp, host, metrics_port, "--metrics-port");
    const url = await listen(app, host, port, "--port");
    services.background.start();
    return url;
  }

  return {
    close,
    url: await listenAll().catch(async (error) => {
      await close();
      throw error;
    }),

    async reload(next) {
      const { models: retired } = services.current;
      services.current = await connect({ ...next, limits: config.limits }, metrics);
      services.current.models.inherit(retired);
      void turns.ended().then(() => retired.close());
    },

    interrupt() {
      turns.failAll();
      // A failure is announced only once it has been stored.
      const stored = Promise.race([turns.ended(), pause(STORING_MS, undefined, { ref: false })]);
      void stored.then(() => setTimeout(closeAll, LAST_WORDS_MS).unref());
    },
  };
}

async function connect(config: Config, metrics: Metrics): Promise<Reloadable> {
  const { keys, upstreams, failover, tenants, tenant_limits } = config;
  const models = await connectUpstreams(config, metrics.upstreams, metrics.workers);
  const byOurKeys = authenticator(keys);
  const limits = new Map(
    Object.entries(tenants).map(([name, own]) => [name, { ...tenant_limits, ...own }]),
  );

  metrics.workers.pools = models.pools;
  for (const { name } of upstreams) metrics.upstreams.introduce(name);
  return {
    models,
    failover,
    hasKeys: keys.length > 0,
    secretsFor: (tenant) => [
      ...keys.flatMap((each) => (each.tenant === tenant ? each.key : [])),
      ...upstreams.flatMap(secretsOf),
    ],
    authenticate: upstreams.some(({ forwardsKey }) => forwardsKey) ? byProviderKey : byOurKeys,
    authenticateOperator: byOurKeys,
    limitsOf: (tenant) => limits.get(tenant) ?? tenant_limits,
  };
}

async function listen(app: FastifyInstance, host: string, port: number, flag: string) {
  try {
    return await app.listen({ host, port, listenTextResolver: (url) => `Listening at ${url}` });
  } catch (cause) {
    const isTaken = isJsonObject(cause) && cause.code === "EADDRINUSE";
    const fault = isTaken ? `the port is in use. Choose another with ${flag}.` : messageOf(cause);
    throw new Error(`Cannot listen on ${host}:${port}: ${fault}`, { cause });
  }
}
