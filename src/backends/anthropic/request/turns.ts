import type { JsonObject } from "../../../base/json.ts";
import type { CountRepair } from "../../../turn/repairs.ts";

/** One of a request's `messages`. */
export interface Turn {
  role: "user" | "assistant";
  content: JsonObject[];
}

const OPENING = "The conversation so far follows.";
const CONTINUE = "Continue.";

export const isThinking = ({ type }: JsonObject) =>
  type === "thinking" || type === "redacted_thinking";

/** Anthropic refuses an empty text block, and a message that holds only white space. */
export function textBlocks(text: string): JsonObject[] {
  return text.trim() === "" ? [] : [{ type: "text", text }];
}

/** Merges, trims and inserts turns until Anthropic accepts their order. */
export function fitTurns(given: Turn[], repaired: CountRepair): Turn[] {
  const turns = merged(withoutUnpairedServerBlocks(merged(given), repaired).map(withCallsLast));

  if (turns[0]?.role !== "user") {
    repaired("user_inserted");
    turns.unshift({ role: "user", content: textBlocks(turns[0] ? OPENING : CONTINUE) });
  }
  // A last assistant turn would be a prefill, unless it waits for one of Anthropic's own tools.
  const last = turns.at(-1);
  if (last?.role === "assistant" && last.content.at(-1)?.type !== "server_tool_use") {
    repaired("user_inserted");
    turns.push({ role: "user", content: textBlocks(CONTINUE) });
  }
  return turns;
}

/** The turns since the user last said anything but the results of calls. */
export function runningLoopOf(turns: Turn[]): Turn[] {
  const asks = ({ role, content }: Turn) => role === "user" && content[0]?.type !== "tool_result";
  return turns.slice(turns.findLastIndex(asks) + 1);
}

function merged(given: Turn[]): Turn[] {
  const turns: Turn[] = [];
  for (const { role, content } of given) {
    const last = turns.at(-1);
    if (last?.role === role) for (const block of content) last.content.push(block);
    else if (content.length > 0) turns.push({ role, content: [...content] });
  }
  return turns;
}

/** No text may stand between a turn's calls and their results, and no turn may end in thinking. */
function withCallsLast({ role, content }: Turn): Turn {
  if (role === "user") return { role, content };
  const first = content.findIndex(({ type }) => type === "tool_use");
  const stays = (block: JsonObject, at: number) =>
    first !== -1 && at >= first && (block.type === "tool_use" || isThinking(block));
  const blocks = [...content.filter((block, at) => !stays(block, at)), ...content.filter(stays)];
  return { role, content: blocks.slice(0, blocks.findLastIndex((each) => !isThinking(each)) + 1) };
}

/**
 * A server tool's call and its result may lie in two replies, of which a history may keep only one.
 * A call in the running tool loop may still get its result, and stays.
 */
function withoutUnpairedServerBlocks(turns: Turn[], repaired: CountRepair): Turn[] {
  const calls = new Set<unknown>();
  const results = new Set<unknown>();
  for (const { role, content } of turns) {
    for (const { type, id, tool_use_id } of role === "assistant" ? content : []) {
      if (type === "server_tool_use") calls.add(id);
      if (tool_use_id) results.add(tool_use_id);
    }
  }
  if (calls.size + results.size === 0) return turns;

  const running = new Set(runningLoopOf(turns));
  return turns.map((turn) => {
    if (turn.role === "user") return turn;
    const content = turn.content.filter(({ type, id, tool_use_id }) => {
      if (type === "server_tool_use") return results.has(id) || running.has(turn);
      return tool_use_id === undefined || calls.has(tool_use_id);
    });
    if (content.length < turn.content.length) repaired("history_item_omitted");
    return { ...turn, content };
  });
}
