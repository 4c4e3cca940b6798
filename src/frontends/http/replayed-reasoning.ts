import { mintItemId } from "../../protocol/ids.ts";
import type { Reasoning } from "../../protocol/items.ts";

/**
 * The item for reasoning that a client of Messages or Chat Completions sends back. The text is used
 * only if there is no seal, or if the seal is another server's.
 */
export function replayedReasoning(text: string | undefined, seal: string | undefined): Reasoning {
  const content = text ? [{ type: "reasoning_text", text }] : undefined;
  const id = mintItemId("reasoning");
  return { type: "reasoning", id, summary: [], content, encrypted_content: seal };
}
