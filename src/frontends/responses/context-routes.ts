import type { FastifyInstance } from "fastify";
import { estimateLength } from "../../base/long-json.ts";
import { mintItemId } from "../../protocol/ids.ts";
import type { Item } from "../../protocol/items.ts";
import type { Limits } from "../../protocol/limits.ts";
import { type CreateRequest, parseCreateRequest } from "../../protocol/request.ts";
import { toUsage } from "../../protocol/usage.ts";
import type { Entry } from "../../turn/history/entry.ts";
import { estimateItem } from "../../turn/history/estimate.ts";
import { countTokens } from "../http/count-tokens.ts";
import { OPENAI_CONVENTIONS } from "../http/openai.ts";
import { withRequestContext } from "../http/request-context.ts";
import { sendError } from "../http/send-error.ts";
import { sendJson } from "../http/send-json.ts";
import type { ResponsesDependencies } from "./responses-frontend.ts";

/** A compacted window keeps the user's latest messages, up to about this many tokens. */
const KEPT_TOKENS = 16_000;

/**
 * Adds compaction and token counting, with which a client keeps within a model's context window.
 */
export function addContextRoutes(
  api: FastifyInstance,
  { gateway, limits, dialect }: Pick<ResponsesDependencies, "gateway" | "limits" | "dialect">,
): void {
  api.post("/responses/compact", { config: { quiet: true } }, async (request, reply) => {
    const body = asCompaction(await parseCreateRequest(request.body, limits));

    return withRequestContext(request, reply, async (context) => {
      const { response, entries, error } = await gateway.runTurn(body, context);
      if (error) {
        sendError(reply, error, OPENAI_CONVENTIONS);
        return;
      }
      const { id, created_at, usage } = response;
      const output = [...latestUserMessages(entries(), limits), ...response.output];
      await sendJson(reply, {
        id,
        object: "response.compaction",
        created_at,
        output: output.map((item) => dialect.item(item)),
        usage: usage ?? toUsage({}),
      });
    });
  });

  api.post("/responses/input_tokens", async (request, reply) => {
    const body = await parseCreateRequest(request.body, limits);

    return withRequestContext(request, reply, async (context) => {
      const count = await countTokens(body, { context, reply }, gateway);
      reply.send({ object: "response.input_tokens", input_tokens: count });
    });
  });
}

/** Turns a request into an unstored turn whose input ends with a compaction trigger. */
function asCompaction(request: CreateRequest): CreateRequest {
  const trigger: Item = { type: "compaction_trigger", id: mintItemId("compaction_trigger") };
  return {
    ...request,
    input: [...(request.input ?? []), trigger],
    store: false,
    background: false,
  };
}

function latestUserMessages(entries: Entry[], limits: Limits): Item[] {
  const kept: Item[] = [];
  let tokensLeft = KEPT_TOKENS;
  // An image has few tokens and many bytes, and the client has to send all this back.
  let bytesLeft = Math.min(limits.body_bytes, limits.history_bytes) / 4;

  for (const { item } of entries.toReversed()) {
    if (item.type !== "message" || item.role !== "user") continue;
    tokensLeft -= estimateItem(item);
    bytesLeft -= estimateLength(item);
    if (tokensLeft < 0 || bytesLeft < 0) break;
    kept.push(item);
  }
  return kept.reverse();
}
