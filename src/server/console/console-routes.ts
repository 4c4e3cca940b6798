import type { FastifyInstance, FastifyRequest } from "fastify";
import * as z from "zod";
import { OPENAI_CONVENTIONS } from "../../frontends/http/openai.ts";
import type { Fleet, Session } from "../../protocol/console.ts";
import { ApiError } from "../../protocol/errors.ts";
import { clientId } from "../../protocol/items.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { modelName } from "../../protocol/request.ts";
import { STATUSES } from "../../protocol/response.ts";
import type { ModelTable } from "../../routing/model-table.ts";
import type { Activity } from "../../telemetry/metrics/activity.ts";
import { INTERVAL_SECONDS } from "../../telemetry/metrics/activity.ts";
import type { Telemetry } from "../../telemetry/observers.ts";
import type { Store } from "../../turn/store.ts";
import type { LiveSettings } from "../live-settings.ts";
import { sendPageFile } from "./page-files.ts";

/** Nothing runs or loads but the console's own files, and no string can become markup. */
const POLICY = [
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
  "content-security-policy": POLICY,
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

interface ById {
  Params: { id: string };
}

interface ConsoleDependencies extends Pick<Telemetry, "activity" | "traces"> {
  store: Store;
  settings(): LiveSettings;
}

/** The routes under `/console`. Its files need no key, and its data needs the API's. */
export function addConsoleRoutes(
  app: FastifyInstance,
  { store, settings, traces, activity }: ConsoleDependencies,
): void {
  const { readKey } = OPENAI_CONVENTIONS;
  const tenantOf = ({ headers }: FastifyRequest) =>
    settings().authenticate(readKey(headers)).tenant;
  const inspect = (request: FastifyRequest) => store.inspect(tenantOf(request));
  const queryOf = ({ query }: FastifyRequest) => parseOrRefuse(listQuery, query);

  app.addHook("onRequest", async (_, reply) => {
    reply.headers(HEADERS);
  });

  app.get("/", QUIET, (request, reply) =>
    // Its files are named relative to it, so that it also works under a proxy's prefix.
    /\/(\?|$)/.test(request.url) ? sendPageFile(reply, "index.html") : reply.redirect("console/"),
  );
  app.get<{ Params: { name: string } }>("/:name", QUIET, (request, reply) =>
    sendPageFile(reply, request.params.name),
  );

  app.get("/api/session", QUIET, async (request): Promise<Session> => {
    return { tenant: tenantOf(request), traces: traces.settings.capture };
  });
  app.get("/api/models", QUIET, (request) => inspect(request).listModels());
  app.get("/api/find", QUIET, (request) =>
    inspect(request).find(parseOrRefuse(findQuery, request.query).id),
  );

  app.get("/api/responses", QUIET, (request) => inspect(request).listResponses(queryOf(request)));
  app.get<ById>("/api/responses/:id", QUIET, (request) =>
    inspect(request).showThread(request.params.id),
  );

  app.get("/api/conversations", QUIET, (request) =>
    inspect(request).listConversations(queryOf(request)),
  );
  app.get<ById>("/api/conversations/:id", QUIET, (request) =>
    inspect(request).showConversation(request.params.id, queryOf(request)),
  );

  app.get("/api/traces", QUIET, (request) => inspect(request).listTraces(queryOf(request)));
  app.get<ById>("/api/traces/:id", QUIET, async (request, reply) => {
    const text = await inspect(request).getTrace(request.params.id);
    return reply.type("application/jsonl; charset=utf-8").send(text);
  });

  app.get("/api/workers", QUIET, async ({ headers }) => {
    if (settings().authenticateOperator(readKey(headers)).admin)
      return fleetOf(settings().models, activity);
    throw new ApiError("adminOnly", "The workers need a key with 'admin: true'.");
  });
}

function fleetOf(models: ModelTable, activity: Activity): Fleet {
  const workers = models.listWorkers().map(({ id, upstream, label, state, lastError, load }) => ({
    id,
    upstream,
    url: label,
    state,
    complaint: state === "up" ? "" : lastError,
    load,
    samples: activity.samplesOf(id),
  }));
  return { interval_seconds: INTERVAL_SECONDS, workers };
}
