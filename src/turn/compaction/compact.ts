import { estimateLength } from "../../base/long-json.ts";
import { programOf } from "../../protocol/call-attributes.ts";
import { isCompactionTrigger } from "../../protocol/items.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { Usage } from "../../protocol/response.ts";
import type { OtherFields } from "../backend.ts";
import { withFiles } from "../files/turn-files.ts";
import { callsLeftOpen } from "../history/async-calls.ts";
import { compactionItem, summaryMessage } from "../history/compaction.ts";
import { withUpdatesMerged } from "../history/configuration-updates.ts";
import type { Entry } from "../history/entry.ts";
import { estimateTokens } from "../history/estimate.ts";
import { pairCalls } from "../history/pair-calls.ts";
import type { Step } from "../history/steps.ts";
import { isInstructionOrSetting, outputsOf } from "../history/steps.ts";
import type { SummaryOptions } from "./summarise.ts";
import { summarise } from "./summarise.ts";

/** The threshold for a `context_management` entry that names none. */
const DEFAULT_THRESHOLD = 100_000;

interface Compaction {
  item: OtherFields;
  usage: Usage | undefined;
  /**
   * The steps for the model to answer next. Undefined if the client asked only for a compaction.
   */
  steps: Step[] | undefined;
}

/**
 * Compacts the history if the request has a trigger, or if it has `context_management` and the
 * history has reached its threshold or half of a limit.
 */
export async function compactIfDue(
  steps: Step[],
  options: SummaryOptions,
): Promise<Compaction | undefined> {
  const { request, turn } = options;
  const last = request.input?.at(-1);
  const isAskedFor = last !== undefined && isCompactionTrigger(last);
  if (!isAskedFor && !(request.context_management && (await isTooLong(steps, options))))
    return undefined;

  // The part that the model has yet to answer is kept verbatim.
  let cut = isAskedFor ? steps.length : startOfLatest(steps);
  const isTooLargeToKeep = shareOfLimits(steps.slice(cut), turn.limits) > 1;
  if (isTooLargeToKeep && steps.at(-1)?.type === "input") cut = steps.length - 1;
  const [older, latest] = [steps.slice(0, cut), steps.slice(cut)];
  const canShrink = isTooLargeToKeep ? cut > 0 : older.some(({ type }) => type === "model");
  if (!isAskedFor && !canShrink) return undefined;

  const { text: summary, usage } = await summarise(older, options);
  const standing = withUpdatesMerged(older.filter(isInstructionOrSetting).map(({ item }) => item));
  const open = callsLeftOpen(older, latest);
  const kept = isAskedFor ? undefined : latest.flatMap(entriesOf);
  const item = compactionItem({ summary, standing, open, latest: kept }, turn.seal);
  if (!kept) return { item, usage, steps: undefined };

  // The model is shown what a later turn will find in the item.
  const head = [...standing, summaryMessage(summary), ...open].map((each) => ({ item: each }));
  const history = { stored: [...head, ...kept], input: [] };
  return { item, usage, steps: pairCalls(history, "reject", turn.repaired) };
}

async function isTooLong(given: Step[], { request, turn, signal }: SummaryOptions) {
  const [rule] = request.context_management ?? [];
  if (!rule) return false;
  const { steps } = await withFiles({ steps: given, signal }, turn.failover.route, turn);
  if (estimateTokens(request, steps) >= (rule.compact_threshold ?? DEFAULT_THRESHOLD)) return true;
  // An image counts as few tokens, so a history can reach the limits long before its threshold.
  return shareOfLimits(steps, turn.limits) >= 1 / 2;
}

/** The larger of the shares of `history_bytes` and of `context_items` that the steps take. */
function shareOfLimits(steps: Step[], limits: Limits): number {
  let items = 0;
  for (const step of steps) {
    items += step.type === "input" ? 1 : step.entries.length + outputsOf(step).length;
  }
  return Math.max(estimateLength(steps) / limits.history_bytes, items / limits.context_items);
}

/**
 * Finds where the unanswered part begins: the client's last messages, or the model's last calls.
 */
function startOfLatest(steps: Step[]): number {
  const lastTurn = steps.findLastIndex(({ type }) => type === "model");
  const last = steps.at(-1);
  if (last?.type !== "model") return lastTurn + 1;

  // An upstream can resume a program only from its item and the calls that it has made so far.
  const programs = new Set<unknown>(last.entries.flatMap(({ item }) => programOf(item) ?? []));
  const startsProgram = (step: Step) =>
    step.type === "model" && step.entries.some(({ item }) => programs.has(item.call_id));
  const start = steps.findIndex(startsProgram);
  return start === -1 ? lastTurn : start;
}

function entriesOf(step: Step): Entry[] {
  if (step.type === "input") return [{ item: step.item }];
  const entries = step.entries.map(({ item, native }) => ({ item, native }));
  const outputs = step.entries.flatMap((entry) =>
    entry.output && !entry.isPending ? entry.output : [],
  );
  return [...entries, ...outputs.map((item) => ({ item }))];
}
