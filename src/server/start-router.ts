import { setTimeout as pause } from "node:timers/promises";
import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { isJsonObject } from "../base/json.ts";
import type { Config } from "../config/schema.ts";
import { createFrontends, type FrontendSettings } from "../frontends/registry.ts";
import { createHostedTools } from "../hosted/registry.ts";
import { DIALECTS } from "../protocol/dialects.ts";
import { messageOf } from "../protocol/errors.ts";
import { Retrieval } from "../retrieval/retrieval.ts";
import { createTelemetry } from "../telemetry/observers.ts";
import { DEFAULT_TIMINGS, type StreamTimings } from "../turn/heartbeat.ts";
import type { Observer } from "../turn/observer.ts";
import { combineObservers } from "../turn/observer.ts";
import type { Store } from "../turn/store.ts";
import { buildApp, buildMetricsApp } from "./app.ts";
import { refuseForeignSites } from "./auth.ts";
import { createGateway } from "./gateway.ts";
import type { LiveSettings } from "./live-settings.ts";
import { connectLiveSettings } from "./live-settings.ts";
import { MemoryBudget } from "./memory-budget.ts";
import { RunningTurns, watchConnections } from "./shutdown.ts";

export interface Router {
  /** The server's base URL, without `/v1`. */
  url: string;
  /** Applies new upstreams, keys and tenant limits. Running turns finish with the old ones. */
  reload(config: Config): Promise<void>;
  /** Stops taking requests, and settles once the running turns have ended and been stored. */
  close(): Promise<void>;
  /** Fails the running turns, and then drops whatever connections are left. */
  interrupt(): void;
}

/** A burst of new connections overflows Node's default of 511, and some are then reset. */
const LISTEN_BACKLOG = 4096;

const IDLE_SWEEP_MS = 20;

const FILE_POLL_MS = 5000;

/** After an interrupt, how long the failed turns get to be stored. */
const STORE_WAIT_MS = 3000;
/** After that, how long their clients get to read the error. */
const ERROR_DELIVERY_MS = 500;

export interface RouterOptions
  extends Partial<StreamTimings>,
    Pick<FrontendSettings, "heartbeatMs"> {
  /** Extra observers, which receive the same events as the built-in ones. */
  observers?: Observer[];
  /** How often the database is asked for files to index, to embed or to erase. */
  filePollMs?: number;
}

/** Wires the server together and starts listening. The caller still has to close the store. */
export async function startRouter(
  config: Config,
  store: Store,
  log: Logger,
  { heartbeatMs, filePollMs = FILE_POLL_MS, observers = [], ...ownTimings }: RouterOptions = {},
): Promise<Router> {
  const { limits } = config;
  const dialect = DIALECTS[config.dialect];
  const timings = { ...DEFAULT_TIMINGS, stallMs: config.timeouts.unread * 1000, ...ownTimings };
  const hostedTools = createHostedTools(config);
  const turns = new RunningTurns();
  const settings = () => current;

  const telemetry = createTelemetry({
    log,
    store,
    dialect,
    traces: config.traces,
    listWorkers: () => current.models.listWorkers(),
    secretsFor: (tenant) => current.secretsFor(tenant),
  });
  const observer = combineObservers([...telemetry.observers, ...observers]);
  const { observe } = observer;
  const budget = new MemoryBudget(limits.memory_bytes, observe);
  let current: LiveSettings = await connectLiveSettings(config, observe);
  store.cacheHistories(budget.cacheRoom);
  store.watch((kind, seconds) => observe({ type: "transaction_ended", kind, seconds }));

  const quotaOf = (tenant: string) => current.limitsOf(tenant).file_storage_bytes;
  const retrieval = await Retrieval.open(config.file_search.embedding_model, {
    files: store.files,
    log,
    observe,
    quotaOf,
    pollMs: filePollMs,
    routing: settings,
    openAccount: (tenant) => budget.open(tenant),
  });

  const gateway = createGateway({
    store,
    retrieval,
    limits,
    hostedTools,
    turns,
    observer,
    settings,
    storesResponses: config.store_responses,
    unansweredCalls: config.unanswered_calls,
    unservedTools: config.unserved_tools,
    maxHostedCalls: config.mcp.max_calls,
  });

  const shared = { store, limits, timings, observe };
  const frontends = createFrontends(
    {
      ...shared,
      gateway,
      retrieval,
      hostedTools,
      log,
      models: () => current.models,
      identify(key, headers) {
        if (!current.hasKeys) refuseForeignSites(headers, config);
        return current.authenticate(key);
      },
    },
    {
      dialect,
      heartbeatMs,
      socketLifetimeMs: config.timeouts.websocket * 1000,
      maxFileBytes: limits.file_bytes,
      quotaOf,
    },
  );

  const app = buildApp({ ...shared, frontends, budget, telemetry, settings, sites: config }, log);
  const metricsApp =
    config.metrics_port === undefined ? undefined : buildMetricsApp(telemetry.registry);
  const { closeIdle, closeAll } = watchConnections(app.server);

  async function close(): Promise<void> {
    // Keep closing idle connections, or one whose turn ends would be kept alive for more requests.
    const sweep = setInterval(closeIdle, IDLE_SWEEP_MS);
    await app.close().finally(() => clearInterval(sweep));
    await turns.ended();
    await Promise.all([
      ...frontends.map((frontend) => frontend.stop?.()),
      telemetry.traces.stop(),
      retrieval.stop(),
    ]);
    await Promise.all([current.models.close(), metricsApp?.close()]);
  }

  async function listenAll(): Promise<string> {
    const { host, port, metrics_port = 0 } = config;
    if (metricsApp) await listen(metricsApp, host, metrics_port, "--metrics-port");
    const url = await listen(app, host, port, "--port");
    for (const frontend of frontends) frontend.start?.();
    retrieval.start();
    return url;
  }

  return {
    close,
    url: await listenAll().catch(async (error) => {
      await close();
      throw error;
    }),

    async reload(next) {
      const { models: retired } = current;
      current = await connectLiveSettings({ ...next, limits }, observe);
      current.models.inherit(retired);
      void turns.ended().then(() => retired.close());
    },

    interrupt() {
      turns.failAll();
      // A turn tells its client of the failure only after storing it, so wait for that.
      const stored = Promise.race([turns.ended(), pause(STORE_WAIT_MS, undefined, { ref: false })]);
      void stored.then(() => setTimeout(closeAll, ERROR_DELIVERY_MS).unref());
    },
  };
}

async function listen(app: FastifyInstance, host: string, port: number, flag: string) {
  try {
    return await app.listen({
      host,
      port,
      backlog: LISTEN_BACKLOG,
      listenTextResolver: (url) => `Listening at ${url}`,
    });
  } catch (cause) {
    const isTaken = isJsonObject(cause) && cause.code === "EADDRINUSE";
    const reason = isTaken ? `the port is in use. Choose another with ${flag}.` : messageOf(cause);
    throw new Error(`Cannot listen on ${host}:${port}: ${reason}`, { cause });
  }
}
