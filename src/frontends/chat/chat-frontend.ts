import type { FastifyReply } from "fastify";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { ApiError } from "../../protocol/errors.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { checkRequestSize } from "../../protocol/request-size.ts";
import type { Frontend, FrontendDependencies } from "../frontend.ts";
import { answerTurn } from "../http/answer-turn.ts";
import { checkMessageEntries } from "../http/count-entries.ts";
import { OPENAI_CONVENTIONS } from "../http/openai.ts";
import { type RequestContext, withRequestContext } from "../http/request-context.ts";
import { checkRelayed, type RelayDependencies, type RelayedBody, relay } from "../relay/relay.ts";
import { choosePath, isOwnRefusal } from "./choose-path.ts";
import { inChatTerms } from "./errors.ts";
import { chatEncoder } from "./reply/encoder.ts";
import { checkFieldCounts } from "./request/other-fields.ts";
import { chatBody, messages, outline } from "./request/schema.ts";
import { toTurn } from "./request/to-turn.ts";

const RELAYED_FOR_HEADER = "x-callsign-relayed-for";
const IGNORED_HEADER = "x-callsign-ignored-fields";
const MAX_HEADER_LENGTH = 500;

type Dependencies = RelayDependencies & Pick<FrontendDependencies, "models">;

interface Client {
  context: RequestContext;
  reply: FastifyReply;
}

/** OpenAI's Chat Completions API. A request goes through the run, or is relayed as it is. */
export function chatFrontend(dependencies: Dependencies): Frontend {
  return {
    ...OPENAI_CONVENTIONS,
    addRoutes(api) {
      api.post("/chat/completions", { config: { quiet: true } }, (request, reply) => {
        const { body } = request;
        checkRelayed(body);
        return withRequestContext(request, reply, (context) =>
          answer(body, { context, reply }, dependencies),
        );
      });
    },
  };
}

async function answer(given: RelayedBody, client: Client, dependencies: Dependencies) {
  const targets = await dependencies.models().targetsOf(given.model);
  const path = choosePath(given, targets);

  if (path !== "relay") {
    const { pool, model } = targets[0];
    const speaksChat = pool.routeTo(model).capabilities.clientApi === "chat";
    const mayRelay = path === "either";
    const uncarried = await run(given, { speaksChat, mayRelay }, client, dependencies).catch(
      (error: unknown) => {
        if (!mayRelay || !isOwnRefusal(error)) throw error;
        if (error.kind !== "limitExceeded") parseOrRefuse(outline, given);
        return [error.body.param ?? "messages"];
      },
    );
    if (!uncarried) return;
    client.reply.header(RELAYED_FOR_HEADER, headerOf(uncarried));
  }
  await relay("chat/completions", given, client, dependencies);
}

/**
 * Answers through the run. If the request may be relayed, and the run would lose some of its fields,
 * this sends nothing and returns the paths of those fields.
 */
async function run(
  given: RelayedBody,
  { speaksChat, mayRelay }: { speaksChat: boolean; mayRelay: boolean },
  client: Client,
  dependencies: Dependencies,
): Promise<string[] | undefined> {
  checkMessageEntries(given, dependencies.limits);
  checkRequestSize(given, "messages", dependencies.limits);
  checkFieldCounts(given);
  await messages.parseAhead(given.messages);
  const body = parseOrRefuse(chatBody, given);
  const slicer = new TimeSlicer();
  const { request, lost } = toTurn(body, speaksChat);
  if (slicer.isOverdue) await slicer.yield();

  // Engines differ in whether they continue a last assistant message, so the engine is to decide.
  const last = body.messages.length - 1;
  if (mayRelay && body.messages[last]?.role === "assistant") return [`messages[${last}]`];
  // The run has log probabilities for text alone, and none for a call or for reasoning.
  if (mayRelay && body.logprobs) return ["logprobs"];
  if (lost.length > 0) {
    if (mayRelay) return lost;
    client.reply.header(IGNORED_HEADER, headerOf(lost));
  }

  await answerTurn(request, client, chatEncoder(body), dependencies).catch((error: unknown) => {
    throw error instanceof ApiError ? inChatTerms(error, body) : error;
  });
  return undefined;
}

/** A client chooses the names of its fields, so they are made safe for a header. */
function headerOf(fields: string[]): string {
  return fields
    .join(", ")
    .slice(0, MAX_HEADER_LENGTH)
    .replace(/[^ -~]/g, "?");
}
