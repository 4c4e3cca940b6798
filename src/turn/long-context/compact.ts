import { isCompactionTrigger } from "../../protocol/items.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Usage } from "../../protocol/response.ts";
import type { OtherFields } from "../backend.ts";
import type { Entry } from "../entry.ts";
import type { Step } from "../pair-calls.ts";
import { compactionItem, summaryMessage } from "./compaction-item.ts";
import { estimateTokens } from "./estimate.ts";
import { isStanding } from "./standing.ts";
import { type Occasion, summarise } from "./summarise.ts";

/** For a `context_management` entry that names no threshold. */
const STANDARD_THRESHOLD = 100_000;

interface Compaction {
  item: OtherFields;
  usage: Usage | undefined;
  /** What the model is then to answer. Undefined when the client asked for the compaction alone. */
  steps: Step[] | undefined;
}

/** Compacts the context if the request asks for that, now or at this length. */
export async function compactIfDue(
  steps: Step[],
  occasion: Occasion,
): Promise<Compaction | undefined> {
  const { request, setting } = occasion;
  const last = request.input?.at(-1);
  const isAskedFor = last !== undefined && isCompactionTrigger(last);
  if (!isAskedFor && !isTooLong(request, steps)) return undefined;

  // What the model has yet to answer stays word for word.
  const cut = isAskedFor ? steps.length : startOfLatest(steps);
  const [older, latest] = [steps.slice(0, cut), steps.slice(cut)];
  if (!isAskedFor && !older.some(({ type }) => type === "model")) return undefined;

  const { text: summary, usage } = await summarise(older, occasion);
  const standing = older.filter(isStanding);
  const compacted = {
    summary,
    standing: standing.map(({ item }) => item),
    latest: isAskedFor ? undefined : latest.flatMap(entriesOf),
  };
  return {
    item: compactionItem(compacted, setting.seal),
    usage,
    steps: isAskedFor
      ? undefined
      : [...standing, { type: "input", item: summaryMessage(summary) }, ...latest],
  };
}

function isTooLong(request: CreateRequest, steps: Step[]): boolean {
  const [rule] = request.context_management ?? [];
  if (!rule) return false;
  return estimateTokens(request, steps) >= (rule.compact_threshold ?? STANDARD_THRESHOLD);
}

/** The client's last messages, or the model's last calls with their outputs. */
function startOfLatest(steps: Step[]): number {
  const lastTurn = steps.findLastIndex(({ type }) => type === "model");
  return lastTurn === steps.length - 1 ? lastTurn : lastTurn + 1;
}

function entriesOf(step: Step): Entry[] {
  if (step.type === "input") return [{ item: step.item }];
  return [...step.entries, ...step.outputs.map((item) => ({ item }))];
}
