import type { ContentPart } from "../../protocol/content.ts";
import { MAX_ID_LENGTH } from "../../protocol/ids.ts";
import {
  type CallOutput,
  type Item,
  isCall,
  type Message,
  type OtherItem,
  type Reasoning,
  reasoningText,
} from "../../protocol/items.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { isApprovalRequest } from "../../protocol/mcp.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { Entry } from "../../turn/entry.ts";
import type { ModelStep } from "../../turn/pair-calls.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { CallNamer } from "../call-ids.ts";
import { renderArguments } from "../history-arguments.ts";
import type { Profile } from "../profile.ts";
import { replayTest } from "../reasoning-replay.ts";

// OpenAI refuses fields that it does not know, and looks up ids that it did not just issue.
// So items are rebuilt from their known fields, and the only ids sent are the upstream's own.

/**
 * The pass-through items that can go without an id: those for which OpenAI's schema allows it, and
 * a web search, which would otherwise be refused whenever its reasoning has been dropped.
 */
const ID_IS_OPTIONAL = /^(web_search|tool_search|apply_patch|shell)_call$/;

export function renderInput(call: ModelCall, profile: Profile, repaired: CountRepair) {
  const namer = new CallNamer("native");
  const replays = replayTest(call, profile);

  return call.steps.flatMap((step) => {
    if (step.type === "input") return [renderItem(step.item, repaired)];
    const known = profile.hosted_tools ? step : withoutHostedItems(step, repaired);
    return renderTurn(known, replays(step), namer, repaired);
  });
}

/** An engine that runs no tools itself refuses the items of one that did. */
function withoutHostedItems(step: ModelStep, repaired: CountRepair): ModelStep {
  const entries = step.entries.filter(({ item }) => {
    const isKnown = item.type === "message" || item.type === "reasoning" || isCall(item);
    if (!isKnown) repaired("history_item_omitted");
    return isKnown;
  });
  return { ...step, entries };
}

function renderTurn(
  step: ModelStep,
  withText: boolean,
  namer: CallNamer,
  repaired: CountRepair,
): JsonObject[] {
  // OpenAI refuses a reasoning item without the item after it, and that item's id without the
  // reasoning. So trailing reasoning is dropped, and ids are sent for a whole turn or not at all.
  const lastSaid = step.entries.findLastIndex(({ item }) => item.type !== "reasoning");
  const said = step.entries.slice(0, lastSaid + 1);
  const entries = said.filter(
    (entry) => entry.item.type !== "reasoning" || isWantedBack(entry, withText),
  );
  const isIntact = entries.length === said.length && entries.every(hasUsableId);
  const sendsIds = isIntact && entries.some(({ item }) => item.type === "reasoning");

  const items: JsonObject[] = [];
  const outputs: JsonObject[] = [];

  for (const entry of entries) {
    const { item, native } = entry;
    const rendered = { ...renderItem(item, repaired), ...native?.opaque };
    if (sendsIds && !item.type.startsWith("mcp_")) rendered.id = native?.id;
    if (!isIntact && ID_IS_OPTIONAL.test(item.type)) rendered.id = undefined;

    const output = isCall(item) ? step.outputs[outputs.length] : undefined;
    if (isCall(item) && output) {
      rendered.call_id = namer.name(item, native);
      outputs.push({ ...renderItem(output, repaired), call_id: rendered.call_id });
    }
    items.push(rendered);
  }
  return [...items, ...outputs];
}

/** Encrypted reasoning always goes back. Plain text does where the profile says so. */
function isWantedBack({ item, native }: Entry, withText: boolean): boolean {
  if (!native || item.type !== "reasoning") return false;
  return native.opaque !== undefined || (withText && Boolean(item.content?.length));
}

function hasUsableId({ native }: Entry): boolean {
  return fitsUpstream(native?.id);
}

/** Some providers issue longer ids than they accept. */
function fitsUpstream(id: string | undefined): boolean {
  return id !== undefined && id.length <= MAX_ID_LENGTH;
}

function renderItem(item: Item | CallOutput, repaired: CountRepair): JsonObject {
  switch (item.type) {
    case "message":
      return renderMessage(item);
    case "reasoning":
      return renderReasoning(item);
    case "function_call": {
      const { type, name, namespace } = item;
      return { type, name, namespace, arguments: renderArguments(item, repaired) };
    }
    case "custom_tool_call":
      return { type: item.type, name: item.name, namespace: item.namespace, input: item.input };
    case "function_call_output":
    case "custom_tool_call_output": {
      const { type, output } = item;
      return { type, output: typeof output === "string" ? output : output.map(renderInputPart) };
    }
    default:
      return renderOther(item);
  }
}

function renderMessage({ role, content, phase }: Message): JsonObject {
  if (role !== "assistant") return { type: "message", role, content: content.map(renderInputPart) };
  return { type: "message", role, content: content.map(renderOutputPart), phase };
}

function renderInputPart(part: ContentPart): JsonObject {
  const { prompt_cache_breakpoint } = part;
  switch (part.type) {
    case "input_image": {
      const { type, image_url, file_id, detail } = part;
      return { type, image_url, file_id, detail, prompt_cache_breakpoint };
    }
    case "input_file": {
      const { type, filename, file_data, file_url, file_id, detail } = part;
      return { type, filename, file_data, file_url, file_id, detail, prompt_cache_breakpoint };
    }
    case "refusal":
      return { type: "input_text", text: part.refusal };
    default:
      return { type: "input_text", text: part.text, prompt_cache_breakpoint };
  }
}

function renderOutputPart(part: ContentPart): JsonObject {
  switch (part.type) {
    case "output_text":
      return { type: part.type, text: part.text, annotations: part.annotations };
    case "input_text":
      return { type: "output_text", text: part.text, annotations: [] };
    case "refusal":
      return { type: part.type, refusal: part.refusal };
    default:
      return renderInputPart(part);
  }
}

function renderReasoning({ summary, content }: Reasoning): JsonObject {
  if (!content?.length) return { type: "reasoning", summary };

  // A summary that only mirrors the content would show the model its reasoning twice.
  return {
    type: "reasoning",
    summary: reasoningText(summary) === reasoningText(content) ? [] : summary,
    content,
  };
}

function renderOther(item: OtherItem): JsonObject {
  const { id, internal_chat_message_metadata_passthrough: _codex, ...fields } = item;
  // An approval names its request by the id that the client saw, even where that is one of ours.
  const isMeaningful = !id.startsWith("item_") || isApprovalRequest(item.type);
  return isMeaningful && fitsUpstream(id) ? { id, ...fields } : fields;
}
