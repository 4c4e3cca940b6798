import { readFile } from "node:fs/promises";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import * as z from "zod";
import { PACKAGE_ROOT } from "../base/package-root.ts";
import { OPENAI_CONVENTIONS } from "../frontends/http/openai.ts";
import type { Fleet, Session } from "../protocol/console.ts";
import { ApiError, quote } from "../protocol/errors.ts";
import { clientId } from "../protocol/items.ts";
import type { Limits } from "../protocol/limits.ts";
import { parseOrRefuse } from "../protocol/parse.ts";
import { modelName } from "../protocol/request.ts";
import { STATUSES } from "../protocol/response.ts";
import type { ModelTable } from "../routing/model-table.ts";
import type { Activity } from "../telemetry/metrics/activity.ts";
import { INTERVAL_SECONDS } from "../telemetry/metrics/activity.ts";
import type { Telemetry } from "../telemetry/observers.ts";
import type { Store } from "../turn/store.ts";
import type { LiveSettings } from "./live-settings.ts";
import type { MemoryBudget } from "./memory-budget.ts";
import { countMemory } from "./request-memory.ts";

/** Allows only the console's own files to load or run, and no string to be parsed as HTML. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": CONTENT_SECURITY_POLICY,
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

const QUIET = { config: { quiet: true } };

const listQuery = z.object({
  before: clientId.optional(),
  mark: clientId.optional(),
  status: z.enum(STATUSES).optional(),
  model: modelName.optional(),
});

const findQuery = z.object({ id: clientId });

interface ConsoleIdRoute {
  Params: { id: string };
}

interface ConsoleDependencies extends Pick<Telemetry, "activity" | "traces"> {
  store: Store;
  limits: Limits;
  budget: MemoryBudget;
  settings(): LiveSettings;
}

/**
 * Adds the routes under `/console`. The static files need no key, and the data needs an API key.
 */
export function addConsoleRoutes(app: FastifyInstance, dependencies: ConsoleDependencies): void {
  const { settings, activity } = dependencies;
  const { readKey } = OPENAI_CONVENTIONS;

  app.addHook("onRequest", async (_, reply) => {
    reply.headers(HEADERS);
  });

  app.get("/", QUIET, (request, reply) =>
    // The page needs a trailing slash, because it links to its files by relative URLs in order to
    // work under a proxy's prefix.
    /\/(\?|$)/.test(request.url) ? sendPageFile(reply, "index.html") : reply.redirect("console/"),
  );
  app.get<{ Params: { name: string } }>("/:name", QUIET, (request, reply) =>
    sendPageFile(reply, request.params.name),
  );

  app.register(async (api) => addTenantRoutes(api, dependencies));

  app.get("/api/workers", QUIET, async ({ headers }) => {
    if (settings().authenticateOperator(readKey(headers)).admin)
      return fleetOf(settings().models, activity);
    throw new ApiError("adminOnly", "The workers need a key with 'admin: true'.");
  });
}

/** Adds the routes that show a tenant its own data. */
function addTenantRoutes(
  app: FastifyInstance,
  { store, limits, budget, settings, traces }: ConsoleDependencies,
): void {
  const inspect = ({ identity, memory }: FastifyRequest) => store.inspect(identity.tenant, memory);
  const queryOf = ({ query }: FastifyRequest) => parseOrRefuse(listQuery, query);

  app.decorateRequest("identity");
  app.addHook("onRequest", async (request) => {
    request.identity = settings().authenticate(OPENAI_CONVENTIONS.readKey(request.headers));
  });
  countMemory(app, budget, limits);

  app.get("/api/session", QUIET, async (request): Promise<Session> => {
    return { tenant: request.identity.tenant, traces: traces.settings.capture };
  });
  app.get("/api/models", QUIET, (request) => inspect(request).listModels());
  app.get("/api/find", QUIET, (request) =>
    inspect(request).find(parseOrRefuse(findQuery, request.query).id),
  );

  app.get("/api/responses", QUIET, (request) => inspect(request).listResponses(queryOf(request)));
  app.get<ConsoleIdRoute>("/api/responses/:id", QUIET, (request) =>
    inspect(request).showThread(request.params.id),
  );

  app.get("/api/conversations", QUIET, (request) =>
    inspect(request).listConversations(queryOf(request)),
  );
  app.get<ConsoleIdRoute>("/api/conversations/:id", QUIET, (request) =>
    inspect(request).showConversation(request.params.id, queryOf(request)),
  );

  app.get("/api/traces", QUIET, (request) => inspect(request).listTraces(queryOf(request)));
  app.get<ConsoleIdRoute>("/api/traces/:id", QUIET, async (request, reply) => {
    const text = await inspect(request).getTrace(request.params.id);
    return reply.type("application/jsonl; charset=utf-8").send(text);
  });
}

function fleetOf(models: ModelTable, activity: Activity): Fleet {
  const workers = models.listWorkers().map(({ id, upstream, label, state, lastError, load }) => ({
    id,
    upstream,
    url: label,
    state,
    last_error: state === "up" ? "" : lastError,
    load,
    samples: activity.samplesOf(id),
  }));
  return { interval_seconds: INTERVAL_SECONDS, workers };
}

const BUILD_FOLDER = new URL("dist/console/", PACKAGE_ROOT);

/** Every file that the console's build writes. No other name is passed to the file system. */
const CONTENT_TYPES = new Map([
  ["index.html", "text/html; charset=utf-8"],
  ["console.js", "text/javascript; charset=utf-8"],
  ["console.css", "text/css; charset=utf-8"],
  ["icon.svg", "image/svg+xml"],
]);

async function sendPageFile(reply: FastifyReply, name: string): Promise<FastifyReply> {
  const type = CONTENT_TYPES.get(name);
  if (!type) throw new ApiError("unknownRoute", `The console has no file ${quote(name)}.`);

  const content = await readFile(new URL(name, BUILD_FOLDER)).catch(() => {
    throw new ApiError("unknownRoute", "The console has not been built. Run 'npm run build'.");
  });
  return reply.type(type).send(content);
}
