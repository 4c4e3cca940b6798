import type { FastifyInstance } from "fastify";
import { toUsage } from "../backends/usage.ts";
import { mintItemId } from "../protocol/ids.ts";
import { COMPACTION_TRIGGER, type Item } from "../protocol/items.ts";
import { type CreateRequest, parseCreateRequest } from "../protocol/request.ts";
import type { Entry } from "../turn/entry.ts";
import { countInputTokens } from "../turn/long-context/count-tokens.ts";
import { estimateItem } from "../turn/long-context/estimate.ts";
import { whileAwaited, withModel } from "./model-request.ts";
import { sendError } from "./send-error.ts";
import { serveTurn, settingFor } from "./serve-turn.ts";
import type { Services } from "./services.ts";

const COUNT_HEADER = "x-callsign-token-count";

/** A compacted window keeps the user's latest messages, up to about this many tokens. */
const KEPT_TOKENS = 16_000;

/** The routes with which a client keeps its context within a model's window. */
export function addContextRoutes(api: FastifyInstance, services: Services): void {
  api.post("/responses/compact", { config: { quiet: true } }, (request, reply) => {
    const body = asCompaction(parseCreateRequest(request.body, services.limits));

    return whileAwaited(request, reply, async (asker) => {
      const { response, entries, error } = await serveTurn(body, asker, services, {});
      if (error) {
        sendError(reply, error);
        return;
      }
      const { id, created_at, usage } = response;
      const output = [...latestUserMessages(entries()), ...response.output];
      reply.send({
        id,
        object: "response.compaction",
        created_at,
        output: output.map((item) => services.dialect.item(item)),
        usage: usage ?? toUsage({}),
      });
    });
  });

  api.post("/responses/input_tokens", (request, reply) => {
    const body = parseCreateRequest(request.body, services.limits);

    return whileAwaited(request, reply, async (asker) => {
      const { count, isExact } = await withModel(body.model, asker, services, (dispatch) =>
        countInputTokens(body, settingFor(dispatch, asker, services), asker.controller.signal),
      );
      reply.header(COUNT_HEADER, isExact ? "exact" : "estimate");
      reply.send({ object: "response.input_tokens", input_tokens: count });
    });
  });
}

/** The route is a turn that ends with the trigger, and leaves nothing behind. */
function asCompaction(request: CreateRequest): CreateRequest {
  const trigger = { type: COMPACTION_TRIGGER, id: mintItemId(COMPACTION_TRIGGER) };
  return {
    ...request,
    input: [...(request.input ?? []), trigger],
    store: false,
    background: false,
  };
}

function latestUserMessages(entries: Entry[]): Item[] {
  const kept: Item[] = [];
  let room = KEPT_TOKENS;

  for (const { item } of entries.toReversed()) {
    if (item.type !== "message" || item.role !== "user") continue;
    room -= estimateItem(item);
    if (room < 0) break;
    kept.push(item);
  }
  return kept.reverse();
}
