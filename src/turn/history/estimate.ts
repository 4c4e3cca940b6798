import { type ContentPart, isMedia, isResponsesOnly, textOf } from "../../protocol/content.ts";
import { type Item, reasoningText } from "../../protocol/items.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Step } from "./steps.ts";
import { outputsOf } from "./steps.ts";

// Estimates numbers of tokens, for when no tokenizer is available.

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_ITEM = 4;
const TOKENS_PER_MEDIUM = 1000;

export function estimateTokens({ instructions = "", tools }: CreateRequest, steps: Step[]): number {
  const preface = ofText(instructions) + (tools?.length ? ofText(JSON.stringify(tools)) : 0);
  return Math.ceil(preface + sum(steps.map(estimateStep)));
}

export function estimateStep(step: Step): number {
  if (step.type === "input") return estimateItem(step.item);

  // The reasoning of a finished turn is not sent again.
  const items = step.entries.map(({ item }) => item);
  const sent = step.inLoop ? items : items.filter(({ type }) => type !== "reasoning");
  return sum([...sent, ...outputsOf(step)].map(estimateItem));
}

export function estimateItem(item: Item): number {
  return TOKENS_PER_ITEM + ofContents(item);
}

function ofContents(item: Item): number {
  switch (item.type) {
    case "message":
      return ofParts(item.content);
    case "reasoning":
      return ofText(reasoningText(item.content));
    case "function_call":
      return ofText(item.name) + ofText(item.arguments);
    case "function_call_output":
    case "custom_tool_call_output":
      return typeof item.output === "string" ? ofText(item.output) : ofParts(item.output);
    default:
      return ofText(JSON.stringify(item));
  }
}

function ofParts(parts: ContentPart[]): number {
  return sum(
    parts.map((part) =>
      isMedia(part) || isResponsesOnly(part) ? TOKENS_PER_MEDIUM : ofText(textOf(part)),
    ),
  );
}

const ofText = (text: string) => Buffer.byteLength(text) / BYTES_PER_TOKEN;

const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);
