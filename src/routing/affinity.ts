import { createHash } from "node:crypto";
import { isJsonObject, type JsonObject } from "../base/json.ts";
import { textIn } from "../protocol/content.ts";
import type { ModelCall } from "../turn/backend.ts";
import type { FailoverTask } from "../turn/failover.ts";
import type { Step } from "../turn/history/steps.ts";

/**
 * The hints by which a policy finds the worker that has a request's prefix in its cache. They
 * depend only on the request, so every replica computes the same ones.
 */
export interface Affinity {
  /** The worker that produced the latest turn, if the history says so. */
  workerId?: string;
  isFirstTurn: boolean;
  /** A hash that is the same for every turn of one chain, conversation or replayed history. */
  session: string;
  /** A hash of the client's `prompt_cache_key`, or else of its session's id. */
  cacheKey?: string;
  /** A hash that is the same for all requests that begin with the same long text. */
  prefix?: string;
}

/** About 500 tokens. A shorter shared prefix saves an engine too little to be worth routing by. */
const PREFIX_LENGTH = 2048;

/** How many characters of each end of a text are hashed, which is enough to tell texts apart. */
const END_LENGTH = 4096;

export function affinityOf(prompt: FailoverTask<unknown>["prompt"], sessionId?: string): Affinity {
  const affinity =
    "relayedBody" in prompt ? affinityOfRelayed(prompt.relayedBody) : affinityOfTurn(prompt);
  if (!sessionId || affinity.cacheKey) return affinity;
  return { ...affinity, cacheKey: digest([sessionId]) };
}

export function affinityOfTurn({
  request,
  steps,
  tools,
}: Pick<ModelCall, "request" | "steps" | "tools">): Affinity {
  const firstTurn = steps.findIndex(({ type }) => type === "model");
  const opening = (firstTurn === -1 ? steps : steps.slice(0, firstTurn)).map(textOfStep);
  const { instructions = "", prompt_cache_key, conversation } = request;
  const own = conversation ? [conversation] : opening;

  return {
    workerId: latestWorker(steps),
    isFirstTurn: firstTurn === -1,
    ...keysOf([instructions, ...tools, ...opening], own, prompt_cache_key),
  };
}

/** Computes the affinity of a Chat Completions, Completions or Embeddings request. */
function affinityOfRelayed({
  messages,
  prompt,
  input,
  tools,
  prompt_cache_key,
}: JsonObject): Affinity {
  const all: unknown[] = Array.isArray(messages) ? messages : [prompt ?? input];
  const firstTurn = all.findIndex((each) => isJsonObject(each) && each.role === "assistant");
  const opening = firstTurn === -1 ? all : all.slice(0, firstTurn);
  const cacheKey = typeof prompt_cache_key === "string" ? prompt_cache_key : undefined;
  const beginning = [opening[0], ...(Array.isArray(tools) ? tools : []), ...opening.slice(1)];
  return { isFirstTurn: firstTurn === -1, ...keysOf(beginning, opening, cacheKey) };
}

function keysOf(beginning: unknown[], opening: unknown[], cacheKey: string | undefined) {
  const ends = opening
    .map(serialize)
    .map((text) => text.slice(0, END_LENGTH) + text.slice(END_LENGTH).slice(-END_LENGTH));
  return {
    session: digest([cacheKey ?? "", ...ends]),
    cacheKey: cacheKey ? digest([cacheKey]) : undefined,
    prefix: prefixOf(beginning),
  };
}

function prefixOf(beginning: unknown[]): string | undefined {
  let prefix = "";
  for (const part of beginning) {
    prefix += serialize(part).slice(0, PREFIX_LENGTH);
    if (prefix.length >= PREFIX_LENGTH) return digest([prefix.slice(0, PREFIX_LENGTH)]);
  }
  return undefined;
}

function latestWorker(steps: Step[]): string | undefined {
  const turn = steps.findLast((step) => step.type === "model");
  return turn?.entries.find(({ native }) => native?.worker)?.native?.worker;
}

function textOfStep(step: Step): string {
  return step.type === "input" && step.item.type === "message" ? textIn(step.item.content) : "";
}

const serialize = (part: unknown) =>
  typeof part === "string" ? part : (JSON.stringify(part) ?? "");

const digest = (texts: string[]) =>
  createHash("sha256").update(texts.join("\0")).digest("base64url");
