import type { FastifyRequest } from "fastify";
import { isJsonObject } from "../../base/json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { checkRequestSize } from "../../protocol/request-size.ts";
import type { Frontend, FrontendDependencies } from "../frontend.ts";
import { answerTurn } from "../http/answer-turn.ts";
import { ANTHROPIC_CONVENTIONS } from "../http/anthropic.ts";
import { checkMessageEntries } from "../http/count-entries.ts";
import { countTokens } from "../http/count-tokens.ts";
import { withRequestContext } from "../http/request-context.ts";
import { thinkingDisplayOf } from "./reply/content.ts";
import { messagesEncoder } from "./reply/encoder.ts";
import { countBody, createBody, type MessagesBody, messages } from "./request/schema.ts";
import { toTurn } from "./request/to-turn.ts";

/** Anthropic's Messages API. It stores nothing: a later turn's state travels in the signatures. */
export function messagesFrontend(
  dependencies: Pick<FrontendDependencies, "gateway" | "limits" | "timings">,
): Frontend {
  const { gateway, limits } = dependencies;

  async function parse(schema: typeof countBody, request: FastifyRequest) {
    const written = isJsonObject(request.body) ? request.body : {};
    checkMessageEntries(written, limits);
    checkRequestSize(written, "messages", limits);
    await messages.parseAhead(written.messages);
    const body: MessagesBody = parseOrRefuse(schema, request.body);
    const slicer = new TimeSlicer();
    const turn = toTurn(body, written, request.headers["anthropic-beta"]?.toString());
    if (slicer.isOverdue) await slicer.yield();
    return { body, turn };
  }

  return {
    ...ANTHROPIC_CONVENTIONS,
    addRoutes(api) {
      api.addHook("onRequest", (request, reply, done) => {
        reply.header("request-id", request.id);
        done();
      });

      api.post("/messages", { config: { quiet: true } }, async (request, reply) => {
        const { body, turn } = await parse(createBody, request);
        const encoder = messagesEncoder(turn, thinkingDisplayOf(body), request.id);
        return withRequestContext(request, reply, (context) =>
          answerTurn(turn, { context, reply }, encoder, dependencies),
        );
      });

      api.post("/messages/count_tokens", async (request, reply) => {
        const { turn } = await parse(countBody, request);
        return withRequestContext(request, reply, async (context) => {
          reply.send({ input_tokens: await countTokens(turn, { context, reply }, gateway) });
        });
      });
    },
  };
}
