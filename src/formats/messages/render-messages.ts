import type { JsonObject } from "../../base/json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { type ContentPart, isMedia, isResponsesOnly, textIn } from "../../protocol/content.ts";
import { type Item, partsOf, reasoningText } from "../../protocol/items.ts";
import type { EngineRequestFields } from "../../protocol/turn-options.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { Entry } from "../../turn/history/entry.ts";
import type { ModelStep } from "../../turn/history/steps.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import type { FormatQuirks } from "../quirks.ts";
import { CallIdAssigner } from "./call-ids.ts";
import type { AssistantMessage, ChatCall, ChatMessage, ChatPart } from "./chat-message.ts";
import { renderArguments } from "./history-arguments.ts";
import { reasoningReplayFilter } from "./reasoning-replay.ts";
import { isImageById, renderContent, renderPart } from "./render-content.ts";
import { applyRoleRules } from "./role-rules.ts";
import { thinkTagsOf } from "./think-tags.ts";

interface TurnOptions {
  /** Whether the turn's reasoning text is sent back to the model. */
  withText: boolean;
  engineFields: EngineRequestFields | undefined;
  profile: FormatQuirks;
  repaired: CountRepair;
}

/**
 * Renders a call's history as Chat Completions messages. Each model turn becomes one assistant
 * message, followed by its tool results in the order of the calls. A prefill is the last message.
 */
export async function renderMessages(
  call: ModelCall,
  profile: FormatQuirks,
  repaired: CountRepair,
) {
  const { instructions, prefill, engineFields } = call.request;
  const namer = new CallIdAssigner(profile.call_ids);
  const replays = reasoningReplayFilter(call, profile);
  const slicer = new TimeSlicer();

  const messages: ChatMessage[] = instructions ? [{ role: "system", content: instructions }] : [];
  for (const step of call.steps) {
    if (slicer.isExhausted) await slicer.yield();
    const rendered =
      step.type === "model"
        ? renderTurn(step, namer, { withText: replays(step), engineFields, profile, repaired })
        : renderInput(step.item, repaired);
    const mayJoin = step.type === "input" && step.followsResults;

    for (const message of rendered) {
      const last = messages.at(-1);
      if (mayJoin && last?.role === "tool" && joinsResult(message, profile)) {
        last.content += `\n\n${message.content}`;
      } else messages.push(message);
    }
  }
  if (!prefill) return applyRoleRules(messages, profile, repaired);

  // Engines cannot tell which of two assistant messages in a row they are to continue.
  const fitted = applyRoleRules(messages, { ...profile, user_after_assistant: true }, repaired);
  return [...fitted, renderPrefill(prefill, profile)];
}

/** Whether a message after tool results joins the last one, instead of becoming a user message. */
function joinsResult({ role, content }: ChatMessage, profile: FormatQuirks): boolean {
  const becomesUser = role === "user" || profile.late_system === "user";
  return profile.text_after_results === "result" && becomesUser && typeof content === "string";
}

function renderPrefill(content: string, { prefill }: FormatQuirks): ChatMessage {
  const isFlagged = prefill === "prefix" || prefill === "partial";
  return { role: "assistant", content, ...(isFlagged && { [prefill]: true }) };
}

const isLeftOut = (part: ContentPart) => isImageById(part) || isResponsesOnly(part);

function renderInput(item: Item, repaired: CountRepair): ChatMessage[] {
  if (item.type === "message") {
    if (item.content.some(isLeftOut)) repaired("history_item_omitted");
    return [
      { role: item.role === "user" ? "user" : "system", content: renderContent(item.content) },
    ];
  }
  repaired("history_item_omitted");
  return [];
}

function renderTurn(step: ModelStep, namer: CallIdAssigner, options: TurnOptions): ChatMessage[] {
  const { repaired, engineFields } = options;
  const texts: string[] = [];
  const calls: ChatCall[] = [];
  const results: ChatMessage[] = [];
  const media: ChatPart[][] = [];
  let ownFields: JsonObject | undefined;
  namer.beginTurn();

  for (const { item, native, output } of step.entries) {
    if (item.type === "function_call" && output) {
      const id = namer.name(item, native);
      const target = { name: item.name, arguments: renderArguments(item, repaired) };
      const own = engineFields?.calls.get(item.id) ?? native?.opaque;
      calls.push({ id, type: "function", function: target, ...own });

      const parts = partsOf(output);
      results.push({ role: "tool", tool_call_id: id, content: resultText(parts) });
      if (parts.some(isLeftOut)) repaired("history_item_omitted");
      if (parts.some(isMedia)) media.push(attachments(parts, id));
    } else if (item.type === "message") {
      texts.push(textIn(item.content));
      ownFields = engineFields?.messages.get(item.id) ?? ownFields;
    } else if (item.type !== "reasoning") {
      repaired("history_item_omitted");
    }
  }

  const text = texts.filter(Boolean).join("\n\n");
  if (text === "" && calls.length === 0) return [];
  const content = text === "" && !options.profile.empty_text_with_calls ? null : text;
  fillSignature(calls, options);

  const tool_calls = calls.length > 0 ? calls : undefined;
  const assistant = withReasoning(
    { role: "assistant", content, tool_calls, ...ownFields },
    step.entries,
    options,
  );
  if (media.length > 0) results.push({ role: "user", content: media.flat() });
  return [assistant, ...results];
}

/**
 * Adds a placeholder signature. Gemini refuses a turn whose first call has no thought signature,
 * and a call that another model made never has one.
 */
function fillSignature([first]: ChatCall[], { profile, repaired }: TurnOptions): void {
  if (!first || first.extra_content || !profile.missing_signature) return;
  repaired("signature_filled");
  first.extra_content = { google: { thought_signature: profile.missing_signature } };
}

function resultText(parts: ContentPart[]): string {
  return textIn(parts) || (parts.some(isMedia) ? "The result is attached below." : "");
}

/** A tool message holds only text, so images and files follow in a user message. */
function attachments(parts: ContentPart[], callId: string): ChatPart[] {
  const heading: ChatPart = { type: "text", text: `From tool call ${callId}:` };
  return [heading, ...parts.filter(isMedia).map(renderPart)];
}

/** Adds a turn's reasoning to its message, in the form in which the engine takes it back. */
function withReasoning(
  message: AssistantMessage & { content: string | null },
  entries: Entry[],
  { withText, engineFields, profile, repaired }: TurnOptions,
): AssistantMessage {
  const { text, field = "reasoning_content", details, signature } = collectReasoning(entries);
  const form = profile.reasoning_field === "same" ? field : profile.reasoning_field;
  const plainField = form === "reasoning" ? form : "reasoning_content";

  // `reasoning_details` includes the text, and is what the upstream's signature covers.
  if (details) return { ...message, reasoning_details: details };

  if (text === "" || !(withText || signature)) {
    if (profile.missing_reasoning === false || !message.tool_calls) return message;
    repaired("reasoning_filled");
    return { ...message, [plainField]: profile.missing_reasoning };
  }

  if (form === "parts") {
    const thought = { type: "thinking", thinking: [{ type: "text", text }], signature };
    const answer = message.content === null ? [] : [{ type: "text", text: message.content }];
    return { ...message, content: [thought, ...answer] };
  }
  if (form === "think_tags") {
    const { opener, closer } = thinkTagsOf(profile);
    return {
      ...message,
      content: `${opener}${text}${closer}\n\n${message.content ?? ""}`,
    };
  }
  // A client of Chat Completions uses the name that its engine gave it, or else every name.
  const given = profile.reasoning_field === "same" ? engineFields?.reasoning : undefined;
  const names = given?.length ? given : [plainField];
  return { ...message, ...Object.fromEntries(names.map((name) => [name, text])) };
}

function collectReasoning(entries: Entry[]) {
  const found: { text: string; field?: string; details?: unknown; signature?: unknown } = {
    text: "",
  };

  for (const { item, native } of entries) {
    if (item.type !== "reasoning") continue;
    // The summary is never sent: from these engines it is only a copy of the content.
    found.text += reasoningText(item.content);
    found.field ??= native?.field;
    found.details ??= native?.opaque?.reasoning_details;
    found.signature ??= native?.opaque?.signature;
  }
  return found;
}
