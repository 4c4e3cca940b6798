import { ApiError, quote } from "../../protocol/errors.ts";
import { mintItemId } from "../../protocol/ids.ts";
import {
  type Item,
  isCompaction,
  isCompactionTrigger,
  isFromClient,
  type Message,
  textPart,
} from "../../protocol/items.ts";
import type { OtherFields } from "../backend.ts";
import type { Entry, History } from "./entry.ts";
import type { Compacted, Seal } from "./seal.ts";

const PREAMBLE =
  "The earlier part of this conversation has been replaced by the summary below, which you " +
  "wrote. Go on from it as if you remembered all of it.";

export function compactionItem(compacted: Compacted, seal: Seal): OtherFields {
  const id = mintItemId("compaction");
  return { type: "compaction", id, encrypted_content: seal.closeCompacted(compacted) };
}

/**
 * The summary is a user's message, because many templates need one before the model's first turn.
 */
export function summaryMessage(summary: string): Message {
  return userMessage(`${PREAMBLE}\n\n${summary}`);
}

export function userMessage(text: string): Message {
  const content = [textPart("user", text)];
  return { type: "message", id: mintItemId("message"), role: "user", status: "completed", content };
}

/** Replaces the latest compaction item, and everything before it, with what that item holds. */
export function expandCompaction(history: History, seal: Seal, param = "input"): History {
  const compacts = ({ item }: Entry) => isCompaction(item) || isCompactionTrigger(item);
  if (!history.stored.some(compacts) && !history.input.some(compacts)) return history;

  const all = [...history.stored, ...history.input];
  const at = all.findLastIndex(({ item }) => isCompaction(item));
  const kept = (entries: Entry[]) => entries.filter(({ item }) => !isCompactionTrigger(item));
  const item = all[at]?.item;
  if (!item) return { stored: kept(history.stored), input: kept(history.input) };

  const { summary, standing, latest, open: calls = [] } = open(item, seal, param);
  const window = latest ? [] : messagesBefore(all.slice(0, at));
  const resent = new Set(window.map((entry) => contentKey(entry.item)));
  const head = [
    ...standing.filter((each) => !resent.has(contentKey(each))).map((each) => ({ item: each })),
    ...window,
    { item: summaryMessage(summary) },
    ...calls.map((each) => ({ item: each })),
    ...(latest ?? []),
  ];

  const inputAt = Math.max(at + 1, history.stored.length);
  return {
    stored: [...head, ...kept(all.slice(at + 1, inputAt))],
    input: kept(all.slice(inputAt)),
  };
}

/** The part of a history that still counts: its latest compaction, what that keeps, and the rest. */
export function sinceCompaction(entries: Entry[]): Entry[] {
  const at = entries.findLastIndex(({ item }) => isCompaction(item));
  return at === -1 ? entries : [...messagesBefore(entries.slice(0, at)), ...entries.slice(at)];
}

/** A client that asked for a compaction puts the messages that it wants kept right before it. */
function messagesBefore(before: Entry[]): Entry[] {
  const isKept = ({ item }: Entry) =>
    isFromClient(item) && !isCompaction(item) && !isCompactionTrigger(item);
  const kept = before.slice(before.findLastIndex((entry) => !isKept(entry)) + 1);
  // The request that an approval answers is in the summary, so the approval is dropped too.
  return kept.filter(({ item }) => item.type !== "mcp_approval_response");
}

/** Identifies an item by its content, because clients change the ids of items that they resend. */
function contentKey(item: Item): string {
  return JSON.stringify(item.type === "message" ? [item.role, item.content] : { ...item, id: "" });
}

function open(item: Item, seal: Seal, param: string): Compacted {
  const sealed = "encrypted_content" in item ? item.encrypted_content : undefined;
  const compacted = typeof sealed === "string" ? seal.openCompacted(sealed) : undefined;
  if (compacted) return compacted;

  throw new ApiError(
    "invalidValue",
    `The compaction item ${quote(item.id)} cannot be opened: it was changed, or it was made by ` +
      "another server or for another tenant. Send the history that it stands for instead.",
    { param },
  );
}
