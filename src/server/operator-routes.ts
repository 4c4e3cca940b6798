import { setTimeout as pause } from "node:timers/promises";
import type { FastifyInstance, FastifyReply } from "fastify";
import type { Registry } from "prom-client";
import { OPENAI_CONVENTIONS } from "../frontends/http/openai.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Store } from "../turn/store.ts";
import type { LiveSettings } from "./live-settings.ts";

const QUIET = { config: { quiet: true } };

/** The timeout of each readiness check, so that a hung database or worker cannot hang the probe. */
const CHECK_WAIT_MS = 3000;

const OK = { status: "ok" };

interface OperatorDependencies {
  store: Pick<Store, "ping">;
  registry: Registry;
  settings(): LiveSettings;
}

/** Adds the routes for load balancers and monitoring. Only the metrics need a key. */
export function addOperatorRoutes(app: FastifyInstance, dependencies: OperatorDependencies): void {
  app.get("/health", QUIET, async () => OK);
  app.get("/liveness", QUIET, async () => OK);

  const checkReadiness = singleFlight(() => readinessOf(dependencies));
  app.get("/readiness", QUIET, async (_, reply) => {
    const checks = await checkReadiness();
    const isReady = Object.values(checks).every(Boolean);
    return reply.code(isReady ? 200 : 503).send({ status: isReady ? "ok" : "unready", ...checks });
  });

  app.get("/metrics", QUIET, async (request, reply) => {
    const key = OPENAI_CONVENTIONS.readKey(request.headers);
    if (!dependencies.settings().authenticateOperator(key).admin) {
      throw new ApiError("adminOnly", "Metrics need a key with 'admin: true'.");
    }
    return sendMetrics(reply, dependencies.registry);
  });
}

export async function sendMetrics(reply: FastifyReply, registry: Registry) {
  return reply.type(registry.contentType).send(await registry.metrics());
}

async function readinessOf({ store, settings }: OperatorDependencies) {
  const current = settings();
  const maxAgeMs = current.failover.health_interval * 1000;
  const workers = current.models.pools.flatMap((pool) => pool.workers);
  const answering = workers.map(async (worker) => {
    await worker.check(maxAgeMs);
    if (!worker.isResponsive) throw new Error(worker.lastError);
  });

  const [database, anyWorker] = await Promise.all(
    [store.ping(), Promise.any(answering)].map(passes),
  );
  return { database, workers: anyWorker };
}

function passes(check: Promise<void>): Promise<boolean> {
  const outcome = check.then(
    () => true,
    () => false,
  );
  return Promise.race([outcome, pause(CHECK_WAIT_MS, false, { ref: false })]);
}

/**
 * Lets concurrent callers share one run of `work`. The probe needs no key, so anyone can flood it.
 */
function singleFlight<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let running: Promise<Result> | undefined;
  return () => {
    running ??= work().finally(() => {
      running = undefined;
    });
    return running;
  };
}
