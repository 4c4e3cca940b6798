import { quote } from "../../protocol/errors.ts";
import { isCallType } from "../../protocol/item-kinds.ts";
import type { StreamedCall } from "./streamed-call.ts";
import type { StreamContext } from "./streamed-item.ts";
import {
  type AnyStreamedItem,
  complete,
  isCallItem,
  isTextItem,
  type StreamedItems,
} from "./streamed-items.ts";
import { StreamedOther } from "./streamed-other.ts";
import { equalsIgnoringSpaces, StreamedText, textOf } from "./streamed-text.ts";
import type { UpstreamCall, UpstreamItem } from "./upstream-events.ts";

/**
 * Checks the streamed items against the terminal response's output. Whatever the stream lacked is
 * written to the reply now. A contradiction throws, because what was sent cannot be taken back.
 */
export function reconcile(
  items: StreamedItems,
  output: UpstreamItem[],
  ending: { wasCut: boolean; wasStreamed: boolean },
  { reply, errors }: StreamContext,
): void {
  const streamedCalls = items.calls;
  const listedCalls = output.filter(isCallItem);
  const calls = matchCalls(streamedCalls, listedCalls);
  const matched = [...calls.values()];

  const rest = withoutRegroupedText(items.all, output).filter((item) => !isCallItem(item));
  const pairs = new Map<UpstreamItem, AnyStreamedItem>([
    ...calls,
    ...matchInOrder(items.all, rest),
  ]);

  if (output.some(({ type }) => isCallType(type))) {
    const missing = findUnlisted(items, new Set(pairs.values()), ending.wasCut);
    if (missing) {
      throw errors.mismatch(`it streamed ${missing} that its final response does not list`);
    }
  } else if (items.all.some(({ type }) => isCallType(type))) {
    reply.repaired("terminal_without_calls");
  }

  const order = listedCalls.flatMap((item) => calls.get(item) ?? []);
  const announced = streamedCalls.filter((call) => matched.includes(call));
  if (order.some((call, position) => call !== announced[position])) {
    reply.repaired("calls_reordered");
  }

  // Streamed items are completed first, because opening a new item closes the last of them.
  for (const [item, streamed] of pairs) complete(streamed, item);
  for (const item of output) {
    if (pairs.has(item) || (isCallItem(item) ? isListedTwice(item, items) : !rest.includes(item))) {
      continue;
    }
    if (
      isCallItem(item) &&
      items.calls.some(
        (call) => call.hasId(item.id) && call.hasCallId(item.call_id) && item.id !== item.call_id,
      )
    ) {
      throw errors.mismatch(`it listed the call ${quote(item.call_id ?? "")} twice, differently`);
    }
    if (ending.wasStreamed) reply.repaired("item_only_in_terminal");
    complete(items.open(item), item);
  }
}

/** Names a call that a client would run, but that the terminal response has dropped. */
function findUnlisted(items: StreamedItems, listed: Set<AnyStreamedItem>, wasCut: boolean) {
  const call = items.calls.find((each) => !listed.has(each) && (!wasCut || each.looksWhole));
  if (call) return `a call to ${call.label}`;

  const other = items.others.find(
    (each) => isCallType(each.type) && each.isDone && !listed.has(each),
  );
  return other && `a ${quote(other.type)}`;
}

type CallMatcher = (call: StreamedCall, item: UpstreamCall) => boolean;

/**
 * The ways to match a streamed call with a listed one, most reliable first. Position is never used.
 */
const CALL_MATCHERS: { test: CallMatcher; allowsTies?: true }[] = [
  {
    test: (call, item) => call.hasCallId(item.call_id) && call.hasSameContent(item),
    allowsTies: true,
  },
  { test: (call, item) => call.hasCallId(item.call_id) },
  { test: (call, item) => call.hasId(item.id) },
  // Calls with the same name and arguments are interchangeable, so a tie does no harm.
  { test: (call, item) => call.hasSameContent(item), allowsTies: true },
  { test: (call, item) => call.isStartOf(item) },
];

function matchCalls(streamed: StreamedCall[], listed: UpstreamCall[]) {
  const pairs = new Map<UpstreamCall, StreamedCall>();
  const freeCalls = new Set(streamed);
  const freeItems = new Set(listed);

  for (const { test, allowsTies } of CALL_MATCHERS) {
    for (const call of freeCalls) {
      const fits = (each: StreamedCall, item: UpstreamCall) =>
        each.type === item.type && test(each, item);
      const [item, ...otherMatches] = [...freeItems].filter((each) => fits(call, each));
      if (!item) continue;

      const isTie =
        otherMatches.length > 0 || [...freeCalls].some((c) => c !== call && fits(c, item));
      if (isTie && !allowsTies) continue;

      pairs.set(item, call);
      freeCalls.delete(call);
      freeItems.delete(item);
    }
  }
  return pairs;
}

function isListedTwice(item: UpstreamCall, items: StreamedItems): boolean {
  return items.calls.some((call) => call.hasCallId(item.call_id) && call.hasSameContent(item));
}

/** Other items are matched by id, then by content, and last by their order within a type. */
const ITEM_MATCHERS: ((streamed: AnyStreamedItem, item: UpstreamItem) => boolean)[] = [
  (streamed, item) => streamed.hasId(item.id),
  (streamed, item) =>
    isTextItem(item)
      ? streamed instanceof StreamedText && streamed.hasSameContent(item)
      : streamed instanceof StreamedOther && streamed.hasSameContent(item),
  () => true,
];

function matchInOrder(streamed: AnyStreamedItem[], listed: UpstreamItem[]) {
  const pairs = new Map<UpstreamItem, AnyStreamedItem>();
  const free = new Set(streamed);

  for (const test of ITEM_MATCHERS) {
    for (const item of listed) {
      if (pairs.has(item)) continue;
      const match = [...free].find((each) => each.type === item.type && test(each, item));
      if (!match) continue;
      pairs.set(item, match);
      free.delete(match);
    }
  }
  return pairs;
}

/** Leaves out the terminal's messages where they only split or join the streamed ones. */
function withoutRegroupedText(streamed: AnyStreamedItem[], output: UpstreamItem[]): UpstreamItem[] {
  const streamedTexts = streamed
    .filter((item) => item instanceof StreamedText)
    .flatMap((item) => (item.type === "message" ? [item.text] : []));
  const listed = output
    .filter(isTextItem)
    .flatMap((item) => (item.type === "message" ? [item.content?.map(textOf).join("")] : []));

  const isRegrouped =
    streamedTexts.length !== listed.length &&
    equalsIgnoringSpaces(streamedTexts.join(""), listed.join(""));
  return isRegrouped ? output.filter((item) => item.type !== "message") : output;
}
