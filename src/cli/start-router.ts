import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { DIALECTS } from "../protocol/dialects.ts";
import { messageOf } from "../protocol/errors.ts";
import { isJsonObject } from "../protocol/json.ts";
import { connectUpstreams } from "../routing/connect-upstreams.ts";
import { buildApp } from "../server/app.ts";
import { idleCloser } from "../server/connections.ts";
import { Metrics } from "../server/metrics.ts";
import { RunningTurns } from "../server/running-turns.ts";
import { STANDARD_PACING } from "../turn/heartbeat.ts";
import type { Store } from "../turn/store.ts";
import type { Config } from "./config/schema.ts";

export interface Router {
  /** The origin, without `/v1`. */
  url: string;
  /** Stops taking requests, and settles once the running turns have ended and been stored. */
  close(): Promise<void>;
  /** Fails the running turns, and then drops whatever connections are left. */
  interrupt(): void;
}

const IDLE_SWEEP_MS = 20;

/** The time that clients get to read why their turns have failed. */
const LAST_WORDS_MS = 500;

/** Puts the parts together and listens. The store stays the caller's to close. */
export async function startRouter(
  config: Config,
  store: Store,
  log: Logger,
  pacing = STANDARD_PACING,
): Promise<Router> {
  const metrics = new Metrics(log);
  const turns = new RunningTurns();
  const upstreams = await connectUpstreams(config.upstreams, config.limits, metrics);
  const app = buildApp(
    {
      store,
      metrics,
      pacing,
      turns,
      models: upstreams.models,
      keys: config.keys,
      limits: config.limits,
      dialect: DIALECTS[config.dialect],
      unansweredCalls: config.unanswered_calls,
    },
    log,
  );
  const closeIdle = idleCloser(app.server);

  return {
    url: await listen(app, config),

    interrupt() {
      turns.failAll();
      setTimeout(() => app.server.closeAllConnections(), LAST_WORDS_MS).unref();
    },

    async close() {
      // A connection whose turn ends would otherwise be kept alive for another request.
      const sweep = setInterval(closeIdle, IDLE_SWEEP_MS);
      await app.close().finally(() => clearInterval(sweep));
      await turns.ended();
      await upstreams.close();
    },
  };
}

async function listen(app: FastifyInstance, { host, port }: Config): Promise<string> {
  try {
    return await app.listen({ host, port, listenTextResolver: (url) => `Listening at ${url}` });
  } catch (cause) {
    const isTaken = isJsonObject(cause) && cause.code === "EADDRINUSE";
    const fault = isTaken ? "the port is in use. Choose another with --port." : messageOf(cause);
    throw new Error(`Cannot listen on ${host}:${port}: ${fault}`, { cause });
  }
}
