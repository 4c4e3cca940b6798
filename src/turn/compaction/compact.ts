import { programOf } from "../../protocol/call-attributes.ts";
import { isCompactionTrigger } from "../../protocol/items.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Usage } from "../../protocol/response.ts";
import type { OtherFields } from "../backend.ts";
import { callsLeftOpen } from "../history/async-calls.ts";
import { compactionItem, summaryMessage } from "../history/compaction.ts";
import { withUpdatesMerged } from "../history/configuration-updates.ts";
import type { Entry } from "../history/entry.ts";
import { estimateTokens } from "../history/estimate.ts";
import { pairCalls } from "../history/pair-calls.ts";
import type { Step } from "../history/steps.ts";
import { isInstructionOrSetting } from "../history/steps.ts";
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
 * Compacts the history if the request has a trigger, or a threshold that the history has reached.
 */
export async function compactIfDue(
  steps: Step[],
  options: SummaryOptions,
): Promise<Compaction | undefined> {
  const { request, turn } = options;
  const last = request.input?.at(-1);
  const isAskedFor = last !== undefined && isCompactionTrigger(last);
  if (!isAskedFor && !isTooLong(request, steps)) return undefined;

  // The part that the model has yet to answer is kept verbatim.
  const cut = isAskedFor ? steps.length : startOfLatest(steps);
  const [older, latest] = [steps.slice(0, cut), steps.slice(cut)];
  if (!isAskedFor && !older.some(({ type }) => type === "model")) return undefined;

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

function isTooLong(request: CreateRequest, steps: Step[]): boolean {
  const [rule] = request.context_management ?? [];
  if (!rule) return false;
  return estimateTokens(request, steps) >= (rule.compact_threshold ?? DEFAULT_THRESHOLD);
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
