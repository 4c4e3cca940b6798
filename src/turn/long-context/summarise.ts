import { ApiError } from "../../protocol/errors.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import { addUsage, type Usage } from "../../protocol/response.ts";
import type { TextStart, TextWriter } from "../backend.ts";
import type { InputStep, Step } from "../pair-calls.ts";
import type { TurnSetting } from "../plan-turn.ts";
import { isOverflow, Question } from "../question.ts";
import { SUPPRESSED } from "../tools/tool-policy.ts";
import { summaryMessage, userMessage } from "./compaction-item.ts";
import { isStanding } from "./standing.ts";

const ASK = [
  "This conversation is about to be replaced by a summary, and you will have nothing else to go on.",
  "Write that summary now. Include what the user asked for and still wants, their constraints and",
  "preferences, what has been done and found out, and what is left to do. Keep names, numbers,",
  "paths and identifiers exact. Call no tool, and write nothing but the summary.",
].join(" ");

interface Summary {
  text: string;
  usage: Usage | undefined;
}

export interface Occasion {
  request: CreateRequest;
  setting: TurnSetting;
  signal: AbortSignal;
}

/** Has the model summarise the steps. What does not fit its window is read in halves, not dropped. */
export function summarise(steps: Step[], occasion: Occasion): Promise<Summary> {
  const standing = steps.filter(isStanding);

  async function read(part: Step[], before?: Summary): Promise<Summary> {
    const known: InputStep[] = before ? [{ type: "input", item: summaryMessage(before.text) }] : [];
    try {
      const shown = part === steps ? steps : [...standing, ...known, ...part];
      const { text, usage } = await askForSummary(shown, occasion);
      return { text, usage: addUsage(before?.usage, usage) };
    } catch (error) {
      const rest = part.filter((step) => !isStanding(step));
      if (!isOverflow(error) || rest.length < 2) throw error;
      const half = Math.ceil(rest.length / 2);
      return read(rest.slice(half), await read(rest.slice(0, half), before));
    }
  }
  return read(steps);
}

async function askForSummary(
  steps: Step[],
  { request, setting, signal }: Occasion,
): Promise<Summary> {
  // The client's limits and formats are for its answer, and would cut or bend a summary.
  const { model, instructions, tools, reasoning, prompt_cache_key, conversation } = request;
  const plain = { model, instructions, tools, reasoning, prompt_cache_key, conversation };
  const asked: Step[] = [...steps, { type: "input", item: userMessage(ASK) }];

  let pieces: string[] = [];
  const { reason, usage } = await new Question(
    { ...plain, tool_choice: "none" },
    asked,
    setting,
  ).ask({
    signal,
    canStartOver: () => true,
    startOver() {
      pieces = [];
      return {
        accepted() {},
        backlog: () => undefined,
        openText: (start) => collector(start, pieces),
        openCall: () => SUPPRESSED,
        openOther: () => SUPPRESSED,
      };
    },
  });

  const text = pieces.join("").trim();
  if (reason === "stop" && text !== "") return { text, usage };
  // Without a limit of ours, only the window can have cut it.
  const kind = reason === "max_output_tokens" ? "contextOverflow" : "upstreamFailed";
  throw new ApiError(
    kind,
    "The model wrote no whole summary, so nothing was compacted. Try again.",
  );
}

function collector({ type, phase }: TextStart, pieces: string[]): TextWriter {
  const begunAt = type === "message" ? pieces.push("\n\n") : undefined;
  return {
    native: { origin: "" },
    phase,
    isOpen: true,
    get isEmpty() {
      return pieces.length === (begunAt ?? pieces.length);
    },
    write(kind, text) {
      if (kind === "output_text") pieces.push(text);
    },
    startPart() {},
    annotate() {},
    close() {},
  };
}
