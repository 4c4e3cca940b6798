import { type ContentPart, isMedia, isResponsesOnly, textIn } from "../../protocol/content.ts";
import { type Item, partsOf } from "../../protocol/items.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { ModelStep } from "../../turn/history/steps.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import type { FormatQuirks } from "../quirks.ts";
import { CallNamer } from "./call-ids.ts";
import type { ChatCall, ChatMessage, ChatPart } from "./chat-message.ts";
import { renderArguments } from "./history-arguments.ts";
import { replayTest } from "./reasoning-replay.ts";
import { isImageById, renderContent, renderPart } from "./render-content.ts";
import { type Replay, withReasoning } from "./render-reasoning.ts";
import { applyRoleRules } from "./role-rules.ts";

/** Renders the context: one assistant message for each model turn, then its results in call order. */
export function renderMessages(call: ModelCall, profile: FormatQuirks, repaired: CountRepair) {
  const { instructions } = call.request;
  const namer = new CallNamer(profile.call_ids);
  const replays = replayTest(call, profile);

  const system: ChatMessage[] = instructions ? [{ role: "system", content: instructions }] : [];
  const messages = call.steps.flatMap((step) =>
    step.type === "model"
      ? renderTurn(step, namer, { withText: replays(step), profile, repaired })
      : renderInput(step.item, repaired),
  );
  return applyRoleRules([...system, ...messages], profile, repaired);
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

function renderTurn(step: ModelStep, namer: CallNamer, replay: Replay): ChatMessage[] {
  const { repaired } = replay;
  const texts: string[] = [];
  const calls: ChatCall[] = [];
  const results: ChatMessage[] = [];
  const media: ChatPart[][] = [];
  namer.beginTurn();

  for (const { item, native, output } of step.entries) {
    if (item.type === "function_call" && output) {
      const id = namer.name(item, native);
      const target = { name: item.name, arguments: renderArguments(item, repaired) };
      calls.push({ id, type: "function", function: target, ...native?.opaque });

      const parts = partsOf(output);
      results.push({ role: "tool", tool_call_id: id, content: resultText(parts) });
      if (parts.some(isLeftOut)) repaired("history_item_omitted");
      if (parts.some(isMedia)) media.push(attachments(parts, id));
    } else if (item.type === "message") {
      texts.push(textIn(item.content));
    } else if (item.type !== "reasoning") {
      repaired("history_item_omitted");
    }
  }

  const text = texts.filter(Boolean).join("\n\n");
  if (text === "" && calls.length === 0) return [];
  const content = text === "" && !replay.profile.empty_text_with_calls ? null : text;
  fillSignature(calls, replay);

  const tool_calls = calls.length > 0 ? calls : undefined;
  const said = withReasoning({ role: "assistant", content, tool_calls }, step.entries, replay);
  if (media.length > 0) results.push({ role: "user", content: media.flat() });
  return [said, ...results];
}

/** Gemini refuses a turn whose first call is unsigned, as one from another model has to be. */
function fillSignature([first]: ChatCall[], { profile, repaired }: Replay): void {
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
