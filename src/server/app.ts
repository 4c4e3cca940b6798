import Fastify, {
  type FastifyBaseLogger,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  LogController,
} from "fastify";
import { mintId } from "../protocol/ids.ts";
import type { Identity } from "./auth.ts";
import { addConsoleRoutes } from "./console/console-routes.ts";
import { addConversationRoutes } from "./conversation-routes.ts";
import { parseJsonBody } from "./json-body.ts";
import { addModelRoutes } from "./model-routes.ts";
import { addOperatorRoutes, sendMetrics } from "./operator-routes.ts";
import { addRelayRoutes } from "./relay-routes.ts";
import { addResponseRoutes } from "./response-routes.ts";
import {
  fromFramework,
  logError,
  pathOf,
  refuseConnection,
  sendError,
  unknownRoute,
} from "./send-error.ts";
import type { Services } from "./services.ts";
import { refuseForeignSites } from "./site-guard.ts";
import { addSocketRoute } from "./socket/socket-route.ts";
import { routeUpgrades } from "./socket/upgrades.ts";

declare module "fastify" {
  interface FastifyRequest {
    identity: Identity;
  }
  interface FastifyContextConfig {
    /** The route's successes get no line in the log, or get one of its own making. */
    quiet?: boolean;
  }
}

/** The time for a whole request to arrive. */
const REQUEST_TIMEOUT_MS = 300_000;

/** Leaves room for the longest item id with every character escaped. */
const MAX_PARAM_LENGTH = 16_384;

export function buildApp(services: Services, log: FastifyBaseLogger): FastifyInstance {
  const { limits, metrics, sites } = services;

  function refuse(cause: unknown, request: FastifyRequest, reply: FastifyReply): FastifyReply {
    const error = fromFramework(cause, request, limits);
    logError(request.log, error, { ...describe(request), status: error.status });
    // A malformed URL is refused before any hook has run.
    return sendError(reply.header("x-request-id", request.id), error);
  }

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
    // No route has a JSON Schema, and loading the compilers is a tenth of the start.
    schemaController: {
      compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas },
    },
    frameworkErrors: refuse,
    clientErrorHandler: refuseConnection,
    routerOptions: {
      ignoreTrailingSlash: true,
      ignoreDuplicateSlashes: true,
      maxParamLength: MAX_PARAM_LENGTH,
    },
  });

  app.setErrorHandler(refuse);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(
    "application/json",
    { parseAs: "buffer" },
    (request: FastifyRequest, bytes: Buffer) =>
      parseJsonBody(bytes, request.headers["content-encoding"], limits),
  );

  app.addHook("onRequest", (request, reply, done) => {
    reply.header("x-request-id", request.id);
    if (!services.current.hasKeys) refuseForeignSites(request.headers, sites);
    done();
  });
  if (sites.cors_origins.length > 0) allowOrigins(app, sites.cors_origins);
  app.addHook("onRequest", (request, _, done) =>
    done(request.is404 ? unknownRoute(request) : undefined),
  );
  // A reply that its client leaves unread stays in memory for as long as its socket is open.
  app.addHook("onSend", (_, reply, payload, done) => {
    reply.raw.setTimeout(services.pacing.stallMs, () => reply.raw.destroy());
    done(null, payload);
  });
  app.addHook("onResponse", async (request, { statusCode: status, elapsedTime }) => {
    const { url, config } = request.routeOptions;
    metrics.traffic.answered(request.method, url, status);
    if (status >= 400 || config.quiet) return;
    request.log.info({ ...describe(request), status, ms: Math.round(elapsedTime) }, "Served");
  });

  routeUpgrades(app);
  addOperatorRoutes(app, services);
  app.register(async (pages) => addConsoleRoutes(pages, services), { prefix: "/console" });
  app.register(
    async (api) => {
      api.decorateRequest("identity");
      api.addHook("onRequest", (request, _, done) => {
        request.identity = services.current.authenticate(request.headers.authorization);
        done();
      });
      addResponseRoutes(api, services);
      addSocketRoute(api, services);
      addConversationRoutes(api, services);
      addModelRoutes(api, services);
      addRelayRoutes(api, services);
    },
    { prefix: "/v1" },
  );
  return app;
}

/** For a port that only Prometheus can reach, and which therefore needs no key. */
export function buildMetricsApp({ metrics }: Services): FastifyInstance {
  const app = Fastify({ forceCloseConnections: true });
  app.get("/metrics", (_, reply) => sendMetrics(reply, metrics));
  return app;
}

function allowOrigins(app: FastifyInstance, origins: string[]): void {
  app.register(import("@fastify/cors"), {
    origin: origins.includes("*") ? "*" : origins,
    methods: ["GET", "POST", "DELETE"],
    exposedHeaders: ["x-request-id", "retry-after", "x-callsign-omitted-tools"],
    maxAge: 600,
  });
}

function noSchemas(): never {
  throw new Error("Requests are checked with zod, and replies are plain JSON");
}

function describe(request: FastifyRequest) {
  return { method: request.method, path: pathOf(request) };
}
