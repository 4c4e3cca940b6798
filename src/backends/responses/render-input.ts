import type { JsonObject } from "../../base/json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { CallIdAssigner } from "../../formats/messages/call-ids.ts";
import { renderArguments } from "../../formats/messages/history-arguments.ts";
import { reasoningReplayFilter } from "../../formats/messages/reasoning-replay.ts";
import { attributesOf } from "../../protocol/call-attributes.ts";
import { type ContentPart, isCiphertext, textOf } from "../../protocol/content.ts";
import { MAX_ID_LENGTH } from "../../protocol/ids.ts";
import {
  type CallOutput,
  type Item,
  isCall,
  isCallOutput,
  type Message,
  type OtherItem,
  type Reasoning,
  reasoningText,
} from "../../protocol/items.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { Entry } from "../../turn/history/entry.ts";
import { lateOutputNotice } from "../../turn/history/notices.ts";
import type { InputStep, ModelStep, StepEntry } from "../../turn/history/steps.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import type { Profile } from "../profile.ts";

// OpenAI refuses fields that it does not know, and looks up ids that it did not just issue.
// So items are rebuilt from their known fields, and the only ids sent are the upstream's own.

/**
 * The pass-through items that can go without an id: those for which OpenAI's schema allows it, and
 * a web search, which would otherwise be refused whenever its reasoning has been dropped.
 */
const ID_IS_OPTIONAL = /^(web_search|tool_search|apply_patch|shell)_call$/;

/** What the steps of one request share while they are rendered. */
interface InputRenderState {
  namer: CallIdAssigner;
  /** The id under which the upstream has seen each call so far, by its public `call_id`. */
  callIds: Map<string, string>;
  repaired: CountRepair;
}

export async function renderInput(call: ModelCall, profile: Profile, repaired: CountRepair) {
  const state: InputRenderState = {
    namer: new CallIdAssigner("native"),
    callIds: new Map(),
    repaired,
  };
  const replays = reasoningReplayFilter(call, profile);
  const slicer = new TimeSlicer();
  const input: JsonObject[] = [];

  for (const step of call.steps) {
    if (slicer.isExhausted) await slicer.yield();
    if (step.type === "input") {
      input.push(renderInputStep(step, state));
    } else {
      const known = profile.hosted_tools ? step : withoutHostedItems(step, repaired);
      for (const item of renderTurn(known, replays(step), state)) input.push(item);
    }
  }
  const { prefill } = call.request;
  return prefill ? [...input, { type: "message", role: "assistant", content: prefill }] : input;
}

function renderInputStep(
  { item, call }: InputStep,
  { callIds, repaired }: InputRenderState,
): JsonObject {
  if (!call || !isCallOutput(item)) return renderItem(item, repaired);

  const call_id = callIds.get(call.call_id);
  if (call_id) return { ...renderItem(item, repaired), call_id };
  // Truncation has dropped the call, and an upstream refuses an output without one.
  return renderMessage(lateOutputNotice(call, String(call.name), item));
}

/**
 * Removes hosted tools' items and `caller` fields, which an engine that runs no tools itself
 * refuses.
 */
function withoutHostedItems(step: ModelStep, repaired: CountRepair): ModelStep {
  const entries = step.entries.filter(({ item }) => {
    const isKnown = item.type === "message" || item.type === "reasoning" || isCall(item);
    if (!isKnown) repaired("history_item_omitted");
    return isKnown;
  });
  const withoutCallers = entries.map((entry): StepEntry => {
    if (!entry.output) return { ...entry, item: withoutCaller(entry.item) };
    return { ...entry, item: withoutCaller(entry.item), output: withoutCaller(entry.output) };
  });
  return { ...step, entries: withoutCallers };
}

function withoutCaller<Kind extends Item>(item: Kind): Kind {
  return item.caller ? { ...item, caller: undefined } : item;
}

function renderTurn(
  step: ModelStep,
  withText: boolean,
  { namer, callIds, repaired }: InputRenderState,
): JsonObject[] {
  // OpenAI refuses a reasoning item without the item after it, and that item's id without the
  // reasoning. So trailing reasoning is dropped, and ids are sent for a whole turn or not at all.
  const lastOutput = step.entries.findLastIndex(({ item }) => item.type !== "reasoning");
  const trimmed = step.entries.slice(0, lastOutput + 1);
  const entries = trimmed.filter(
    (entry) => entry.item.type !== "reasoning" || isReplayed(entry, withText),
  );
  const isIntact = entries.length === trimmed.length && entries.every(hasUsableId);
  const sendsIds = isIntact && entries.some(({ item }) => item.type === "reasoning");

  const items: JsonObject[] = [];
  const outputs: JsonObject[] = [];

  for (const entry of entries) {
    const { item, native } = entry;
    const rendered = { ...renderItem(item, repaired), ...native?.opaque };
    if (sendsIds && !item.type.startsWith("mcp_")) rendered.id = native?.id;
    if (!isIntact && ID_IS_OPTIONAL.test(item.type)) rendered.id = undefined;

    if (entry.output) {
      const call_id = namer.name(entry.item, native);
      rendered.call_id = call_id;
      callIds.set(entry.item.call_id, call_id);
      if (!entry.isPending) outputs.push({ ...renderItem(entry.output, repaired), call_id });
    }
    items.push(rendered);
  }
  return [...items, ...outputs];
}

/**
 * Whether a reasoning item is replayed. Encrypted reasoning always is, and plain text is if
 * `withText`.
 */
function isReplayed({ item, native }: Entry, withText: boolean): boolean {
  if (!native || item.type !== "reasoning") return false;
  return native.opaque !== undefined || (withText && Boolean(item.content?.length));
}

function hasUsableId({ native }: Entry): boolean {
  return fitsUpstream(native?.id);
}

/** Whether an id is short enough to send back. Some providers issue longer ids than they accept. */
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
      return {
        type,
        name,
        namespace,
        arguments: renderArguments(item, repaired),
        ...attributesOf(item),
      };
    }
    case "custom_tool_call": {
      const { type, name, namespace, input } = item;
      return { type, name, namespace, input, ...attributesOf(item) };
    }
    case "agent_message": {
      const { type, author, recipient, content } = item;
      return { type, author, recipient, content: content.map(renderInputPart) };
    }
    case "function_call_output":
    case "custom_tool_call_output": {
      const { type, output } = item;
      const parts = typeof output === "string" ? output : output.map(renderInputPart);
      return { type, output: parts, caller: item.caller ?? undefined };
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
    case "input_audio":
    case "input_video_reference":
      return part;
    case "encrypted_content":
      return isCiphertext(part) ? part : { type: "input_text", text: textOf(part) };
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
  const isMeaningful = !id.startsWith("item_") || item.type === "mcp_approval_request";
  return isMeaningful && fitsUpstream(id) ? { id, ...fields } : fields;
}
