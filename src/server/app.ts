import Fastify, {
  type FastifyBaseLogger,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  LogController,
} from "fastify";
import type { Registry } from "prom-client";
import type { Frontend, FrontendDependencies } from "../frontends/frontend.ts";
import { EITHER_CONVENTIONS } from "../frontends/http/anthropic.ts";
import { parseJsonBody } from "../frontends/http/json-body.ts";
import type { Identity } from "../frontends/http/request-context.ts";
import {
  fromFastifyError,
  pathOf,
  refuseConnection,
  sendError,
  unknownRoute,
} from "../frontends/http/send-error.ts";
import { mintId } from "../protocol/ids.ts";
import { logError } from "../telemetry/event-log.ts";
import { addMemoryMetrics } from "../telemetry/metrics/memory-metrics.ts";
import type { Telemetry } from "../telemetry/observers.ts";
import type { MemoryAccount } from "../turn/memory.ts";
import type { SiteSettings } from "./auth.ts";
import { refuseForeignSites } from "./auth.ts";
import { acceptBurstsFirst } from "./connection-bursts.ts";
import { addConsoleRoutes } from "./console-routes.ts";
import type { LiveSettings } from "./live-settings.ts";
import type { MemoryBudget } from "./memory-budget.ts";
import { addOperatorRoutes, sendMetrics } from "./operator-routes.ts";
import { countMemory } from "./request-memory.ts";

declare module "fastify" {
  interface FastifyRequest {
    identity: Identity;
    memory: MemoryAccount;
  }
  interface FastifyContextConfig {
    /** Leaves the route's successes out of the access log. The route may log its own line. */
    quiet?: boolean;
    /** The route reads its body as a stream, and reserves what it holds of it. */
    streamsBody?: boolean;
  }
}

/** How long a client may take to send a whole request. */
const REQUEST_TIMEOUT_MS = 300_000;

/** Leaves room for the longest item id with every character escaped. */
const MAX_PARAM_LENGTH = 16_384;

/** A connection without a request has no tenant, so only the number of those can be limited. */
const CONNECTION_BYTES = 8 * 1024;
const MIN_CONNECTIONS = 10_000;

interface AppOptions
  extends Pick<FrontendDependencies, "store" | "limits" | "timings" | "observe"> {
  frontends: Frontend[];
  budget: MemoryBudget;
  sites: SiteSettings;
  telemetry: Pick<Telemetry, "registry" | "activity" | "traces">;
  settings(): LiveSettings;
}

/** Builds the Fastify app: the shared hooks, the server's own routes, and each front end's. */
export function buildApp(options: AppOptions, log: FastifyBaseLogger): FastifyInstance {
  const { store, limits, timings, observe, budget, sites, telemetry, settings } = options;
  const { registry, activity, traces } = telemetry;

  /** Returns a Fastify error handler that logs the error and answers in one front end's format. */
  function errorHandlerFor(frontend: Pick<Frontend, "encodeError">) {
    return (cause: unknown, request: FastifyRequest, reply: FastifyReply) => {
      const error = fromFastifyError(cause, request, limits);
      logError(request.log, error, { ...logFieldsOf(request), status: error.status });
      // The request id is set here too, because a malformed URL is refused before any hook runs.
      return sendError(reply.header("x-request-id", request.id), error, frontend);
    };
  }
  const handleError = errorHandlerFor(EITHER_CONVENTIONS);

  const app = Fastify({
    loggerInstance: log,
    logController: new LogController({
      disableRequestLogging: true,
      requestIdLogLabel: "request_id",
    }),
    genReqId: () => mintId("req"),
    bodyLimit: limits.body_bytes,
    requestTimeout: REQUEST_TIMEOUT_MS,
    return503OnClosing: false,
    // No route has a JSON Schema, and loading the compilers would take a tenth of the startup time.
    schemaController: {
      compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas },
    },
    frameworkErrors: handleError,
    clientErrorHandler: refuseConnection,
    routerOptions: {
      ignoreTrailingSlash: true,
      ignoreDuplicateSlashes: true,
      maxParamLength: MAX_PARAM_LENGTH,
    },
  });

  acceptBurstsFirst(app.server);
  app.server.maxConnections = Math.max(
    MIN_CONNECTIONS,
    Math.floor(budget.limit / CONNECTION_BYTES),
  );
  app.setErrorHandler(handleError);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(
    "application/json",
    { parseAs: "buffer" },
    ({ headers, memory }: FastifyRequest, bytes: Buffer) =>
      parseJsonBody(bytes, headers["content-encoding"], { limits, memory }),
  );

  app.addHook("onRequest", (request, reply, done) => {
    reply.header("x-request-id", request.id);
    if (!settings().hasKeys) refuseForeignSites(request.headers, sites);
    done();
  });
  if (sites.cors_origins.length > 0) allowOrigins(app, sites.cors_origins);
  app.addHook("onRequest", (request, _, done) =>
    done(request.is404 ? unknownRoute(request) : undefined),
  );
  // Drop a client that does not read its reply, which would stay in memory until the socket closed.
  app.addHook("onSend", (_, reply, payload, done) => {
    reply.raw.setTimeout(timings.stallMs, () => reply.raw.destroy());
    done(null, payload);
  });
  app.addHook("onResponse", (request, { statusCode: status, elapsedTime }, done) => {
    const { url, config } = request.routeOptions;
    observe({ type: "request_answered", method: request.method, route: url, status });
    if (status < 400 && !config.quiet) {
      request.log.info({ ...logFieldsOf(request), status, ms: Math.round(elapsedTime) }, "Served");
    }
    done();
  });

  addMemoryMetrics(registry, budget, () => store.cachedBytes());
  addOperatorRoutes(app, { store, settings, registry });
  app.register(
    async (pages) => addConsoleRoutes(pages, { store, limits, budget, settings, activity, traces }),
    {
      prefix: "/console",
    },
  );

  for (const frontend of options.frontends) {
    const addRoutes = async (api: FastifyInstance) => {
      api.setErrorHandler(errorHandlerFor(frontend));
      api.decorateRequest("identity");
      api.addHook("onRequest", (request, _, done) => {
        request.identity = settings().authenticate(frontend.readKey(request.headers));
        done();
      });
      countMemory(api, budget, limits);
      frontend.addRoutes(api);
    };
    app.register(addRoutes, { prefix: "/v1" });
  }
  return app;
}

/** Builds the app for the metrics port. Only Prometheus should reach it, so it needs no key. */
export function buildMetricsApp(registry: Registry): FastifyInstance {
  const app = Fastify({ forceCloseConnections: true });
  app.get("/metrics", (_, reply) => sendMetrics(reply, registry));
  return app;
}

function allowOrigins(app: FastifyInstance, origins: string[]): void {
  app.register(import("@fastify/cors"), {
    origin: origins.includes("*") ? "*" : origins,
    methods: ["GET", "POST", "DELETE"],
    exposedHeaders: [
      "x-request-id",
      "request-id",
      "retry-after",
      "x-callsign-omitted-tools",
      "x-callsign-replayed",
      "openai-poll-after-ms",
      "content-disposition",
    ],
    maxAge: 600,
  });
}

function noSchemas(): never {
  throw new Error("Requests are checked with zod, and replies are plain JSON");
}

function logFieldsOf(request: FastifyRequest) {
  return { method: request.method, path: pathOf(request) };
}
