import type { JsonObject } from "../../../base/json.ts";
import type { AnthropicQuirks } from "../quirks.ts";
import type { Turn } from "./turns.ts";

/** The parts of a prompt, in the order in which Anthropic caches them. */
export interface Prompt {
  tools: JsonObject[];
  system: JsonObject[];
  turns: Turn[];
}

/**
 * Marks a prompt for Anthropic's cache, unless the client has marks of its own, since only four are
 * allowed. One mark ends what all conversations share, and one ends the prompt. A third stands where
 * the previous request had its last, because Anthropic looks back only 20 blocks for a match.
 */
export function withCacheMarks(prompt: Prompt, ttl: AnthropicQuirks["cache_marks"]): Prompt {
  const { tools, system, turns } = prompt;
  const lists = [tools, system, ...turns.map(({ content }) => content)];
  if (!ttl || lists.some(hasMark)) return prompt;

  const cache_control = { type: "ephemeral", ttl: ttl === "5m" ? undefined : ttl };
  const marked = (blocks: JsonObject[]) =>
    blocks.length === 0 ? blocks : blocks.with(-1, { ...blocks.at(-1), cache_control });
  const latest = turns.filter(({ role }) => role === "user").slice(-2);

  return {
    tools: system.length > 0 || tools.at(-1)?.defer_loading ? tools : marked(tools),
    system: marked(system),
    turns: turns.map((turn) =>
      latest.includes(turn) ? { ...turn, content: marked(turn.content) } : turn,
    ),
  };
}

function hasMark(blocks: unknown): boolean {
  return (
    Array.isArray(blocks) && blocks.some((each) => each?.cache_control || hasMark(each?.content))
  );
}
