import { logprob } from "../../protocol/content.ts";
import { ApiError } from "../../protocol/errors.ts";
import { numberEvents, type ResponseEvent, type StreamEvent } from "../../protocol/events.ts";
import type { Item, Message, Reasoning } from "../../protocol/items.ts";
import type { ResponseObject } from "../../protocol/response.ts";
import { CALL_EVENTS } from "./call-draft.ts";
import { type ItemSlot, itemEvent } from "./draft.ts";
import { openingEvents, terminalEvents } from "./lifecycle.ts";
import { asksClientToAct } from "./other-draft.ts";
import { PartList } from "./part-list.ts";

/** The stream of a response that has ended, for a client that asks again. Each text is one delta. */
export function storedEvents(response: ResponseObject): StreamEvent[] {
  const unset = { completed_at: null, error: null, incomplete_details: null, usage: null };
  const events = openingEvents({ ...response, ...unset, status: "in_progress", output: [] });

  const held: ResponseEvent[] = [];

  for (const [index, item] of response.output.entries()) {
    // As in the first stream, a call is done only at the end.
    const isHeld = ({ type }: ResponseEvent) =>
      type.endsWith(".done") && asksClientToAct(item.type);
    const emit = (event: ResponseEvent) => (isHeld(event) ? held : events).push(event);
    emitItem({ index, native: { origin: "" }, emit }, item);
  }
  const { error } = response;
  const failure = error ? new ApiError("upstreamFailed", error.message, error) : undefined;
  return numberEvents([...events, ...held, ...terminalEvents(response, failure)], 0);
}

function emitItem(slot: ItemSlot, item: Item): void {
  const status = "in_progress";
  // Clients run a call once it is done, so one that was cut never is.
  const isDone = item.status !== "incomplete" || !asksClientToAct(item.type);

  if (item.type === "message") {
    slot.emit(itemEvent(slot, "added", { ...item, status, content: [] }));
    emitMessageParts(slot, item);
  } else if (item.type === "reasoning") {
    slot.emit(itemEvent(slot, "added", { ...item, status, summary: [], content: [] }));
    emitReasoningParts(slot, item);
  } else if (item.type === "function_call" || item.type === "custom_tool_call") {
    const { field, delta, done } = CALL_EVENTS[item.type];
    const text = item.type === "function_call" ? item.arguments : item.input;
    const address = { item_id: item.id, output_index: slot.index };
    slot.emit(itemEvent(slot, "added", { ...item, status, [field]: "" }));
    if (text !== "") slot.emit({ type: delta, ...address, delta: text });
    if (isDone) slot.emit({ type: done, ...address, name: item.name, [field]: text });
  } else if (item.type === "code_interpreter_call" && typeof item.code === "string") {
    // The AI SDK takes the code from these events alone.
    const { code } = item;
    const address = { item_id: item.id, output_index: slot.index };
    slot.emit(itemEvent(slot, "added", { ...item, status, code: "" }));
    slot.emit({ type: "response.code_interpreter_call_code.delta", ...address, delta: code });
    slot.emit({ type: "response.code_interpreter_call_code.done", ...address, code });
  } else {
    slot.emit(itemEvent(slot, "added", item));
  }
  if (isDone) slot.emit(itemEvent(slot, "done", item));
}

function emitMessageParts(slot: ItemSlot, { id, content }: Message): void {
  const list = new PartList(slot, id, "content");
  for (const part of content) {
    if (part.type === "refusal") {
      list.start(part.type);
      list.write(part.type, part.refusal);
    } else if (part.type === "output_text") {
      list.start(part.type);
      list.write(
        part.type,
        part.text,
        part.logprobs.flatMap((each) => logprob.safeParse(each).data ?? []),
      );
      for (const annotation of part.annotations) list.annotate(annotation);
    }
  }
  list.close();
}

function emitReasoningParts(slot: ItemSlot, { id, content = [], summary }: Reasoning): void {
  const lists = [
    { list: new PartList(slot, id, "content"), kind: "reasoning_text", parts: content },
    { list: new PartList(slot, id, "summary"), kind: "summary_text", parts: summary },
  ] as const;

  for (const { list, kind, parts } of lists) {
    for (const { text } of parts) {
      list.start(kind);
      list.write(kind, text);
    }
    list.close();
  }
}
