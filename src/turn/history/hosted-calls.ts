import { isMedia } from "../../protocol/content.ts";
import { type Item, isFromModel, partsOf, textPart } from "../../protocol/items.ts";
import { MARKED_FIELD, markerOf, withMarkers } from "../citations/file-markers.ts";
import { MAX_SOURCES, SOURCES_FIELD } from "../citations/sources.ts";
import type { PastCall, PastCalls } from "../tools/hosted-tool.ts";
import type { Entry, History } from "./entry.ts";
import type { HistoryDependencies } from "./load.ts";
import { outputsOf, type Step } from "./steps.ts";

// Calls that Callsign ran itself are stored as their tools' own items, such as `mcp_call`. A model
// is shown them as function calls with outputs, which every upstream understands.

/**
 * Gives replayed items the state that was stored with their originals. A search holds its
 * results only on request, and the Agents SDK replays an MCP call without its result.
 */
export async function restoreHostedState(
  input: Entry[],
  { store, limits, hostedTools }: HistoryDependencies,
): Promise<Entry[]> {
  const toolOf = ({ item, native }: Entry) =>
    native || !isFromModel(item)
      ? undefined
      : hostedTools.find(({ itemTypes }) => itemTypes.has(item.type));
  const ids = input.filter(toolOf).map(({ item }) => item.id);
  if (ids.length === 0) return input;

  const originals = await store.findItems(ids, limits.history_bytes);
  return input.map((entry) => {
    const tool = toolOf(entry);
    const { item, native } = originals.get(entry.item.id) ?? {};
    if (!tool || !native?.isHosted || item?.type !== entry.item.type) return entry;

    const hasResult = tool.resultIn?.(entry.item) !== undefined;
    const result = hasResult ? undefined : (native.result ?? tool.resultIn?.(item));
    const media = tool.mediaIn?.(entry.item) ? undefined : (native.media ?? tool.mediaIn?.(item));
    return { item: entry.item, native: { ...native, result, media } };
  });
}

/** Shows hosted items as function calls, and the citations of their results as the model wrote them. */
export function asFunctionCalls({ stored, input }: History, hosted: PastCalls): History {
  const markers = new Map<unknown, string>();
  const sources = [...hosted.values()].flatMap((call) => call?.sources ?? []);
  for (const source of sources.slice(-MAX_SOURCES)) {
    if (source.type === "file") markers.set(source.file_id, markerOf(source.file_id));
  }

  function mark(entry: Entry): Entry {
    const { item } = entry;
    if (markers.size === 0 || item.type !== "message") return entry;
    const content = item.content.map((part) => withMarkers(part, markers));
    const isSame = content.every((part, at) => part === item.content[at]);
    return isSame ? entry : { ...entry, item: { ...item, content, [MARKED_FIELD]: true } };
  }
  return { stored: withCalls(stored, hosted).map(mark), input: withCalls(input, hosted).map(mark) };
}

/**
 * Replaces each hosted item with its function call, or with nothing. The outputs follow the reply
 * that made the calls or, if the end of that reply is unknown, the last of its calls.
 */
function withCalls(entries: Entry[], hosted: PastCalls): Entry[] {
  const ids = new Set(entries.map(({ item }) => item.id));
  const result: Entry[] = [];
  const outputs: Entry[] = [];
  let replyEnd: string | undefined;

  for (const entry of entries) {
    const call = hosted.get(entry);
    if (call) {
      result.push({ item: callOf(entry.item.id, call), native: entry.native });
      outputs.push({ item: outputOf(entry.item.id, call) });
      replyEnd = entry.native?.replyEnd;
      if (replyEnd !== undefined && !ids.has(replyEnd)) replyEnd = undefined;
    } else if (!hosted.has(entry)) {
      const followsCalls = replyEnd === undefined && entry.item.type !== "function_call";
      if (followsCalls) result.push(...outputs.splice(0));
      result.push(entry);
    }
    if (entry.item.id !== replyEnd) continue;
    result.push(...outputs.splice(0));
    replyEnd = undefined;
  }
  return [...result, ...outputs];
}

function callOf(id: string, { name, arguments: given }: PastCall): Item {
  return { type: "function_call", id, call_id: id, name, arguments: given, status: "completed" };
}

const outputIdOf = (callId: unknown) => `${callId}_output`;

function outputOf(id: string, { result, media = [], sources }: PastCall): Item {
  const text = result === "" ? [] : [textPart("user", result)];
  return {
    type: "function_call_output",
    id: outputIdOf(id),
    call_id: id,
    output: media.length > 0 ? [...text, ...media] : result,
    status: "completed",
    [SOURCES_FIELD]: sources,
  };
}

/** Whether a tool that Callsign ran has put an image or a file into these steps. */
export function hasHostedMedia(steps: Step[]): boolean {
  return steps
    .flatMap((step) => (step.type === "model" ? outputsOf(step) : []))
    .some((output) => output.id === outputIdOf(output.call_id) && partsOf(output).some(isMedia));
}
