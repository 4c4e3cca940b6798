import type { JsonObject } from "../../../base/json.ts";
import { type ContentPart, textIn } from "../../../protocol/content.ts";
import { ApiError, quote } from "../../../protocol/errors.ts";
import { mintItemId } from "../../../protocol/ids.ts";
import { ANTHROPIC_BLOCK } from "../../../protocol/item-kinds.ts";
import { type Item, type Message, textPart } from "../../../protocol/items.ts";
import { isSealedReasoning } from "../../../turn/history/seal.ts";
import {
  inconsistent,
  replayedCall,
  replayedMessage,
  replayedOutput,
  replayedReasoning,
} from "../../http/replayed-items.ts";
import { isOwnSearch, replayedResultText, replayedSources } from "../search-blocks.ts";
import type { AssistantBlock, ThinkingBlock, ToolResultBlock } from "./blocks.ts";
import { resultParts, systemText, textParts, toParts } from "./content.ts";
import type { MessageParam } from "./schema.ts";
import { WrittenBlocks, writtenBlocks } from "./written.ts";

/**
 * Turns a request's messages into items. Text at the end of the assistant's last turn is a prefill.
 * `written` has the same messages as they were before they were parsed.
 */
export function readHistory(messages: MessageParam[], written: JsonObject[]) {
  const reader = new HistoryReader();
  for (const [index, message] of messages.entries()) {
    reader.read(message, index, writtenBlocks(written[index]?.content));
  }
  return { ...reader.end(), blocks: reader.blocks };
}

class HistoryReader {
  readonly blocks = new WrittenBlocks();
  readonly #items: Item[] = [];
  /**
   * What the client has said since the assistant's last turn, apart from its tools' results. It
   * becomes one message after those, because many templates demand that roles alternate.
   */
  #said: ContentPart[] = [];
  /** The path of each `tool_use` that awaits its result, by its id. */
  readonly #unanswered = new Map<string, string>();
  /** The calls whose latest result said that they are still running. */
  readonly #running = new Set<string>();
  /** The server tools' calls whose results have not been read yet. */
  readonly #serverCalls = new Map<string, Item>();
  #isAssistantsTurn = false;

  read(message: MessageParam, index: number, written: JsonObject[]): void {
    const pathOf = (position: number) => `messages[${index}].content[${position}]`;
    if (message.role === "assistant" && !this.#isAssistantsTurn) this.#endClientsTurn();
    this.#isAssistantsTurn = message.role === "assistant";

    switch (message.role) {
      case "assistant":
        for (const [at, block] of message.content.entries()) {
          this.#readOwn(block, pathOf(at), written[at] ?? {});
        }
        return;
      case "user":
        for (const [at, block] of message.content.entries()) {
          if (block.type === "tool_result") this.#readResult(block, pathOf(at), written[at] ?? {});
          else this.#say(this.blocks.note(toParts(block), written.slice(at, at + 1)));
        }
        return;
      case "system": {
        // A later one stays in place as the user's text. Moved to the top, it would change the prefix.
        const parts = this.blocks.note(textParts(systemText(message.content)), written);
        if (this.#items.length > 0 || this.#said.length > 0) this.#say(parts);
        else this.#addMessage("system", parts);
      }
    }
  }

  end(): { input: Item[]; prefill?: string } {
    this.#endClientsTurn();
    const input = this.#items;
    const last = input.at(-1);
    if (!last || (!this.#isAssistantsTurn && isAssistantText(last))) {
      const message = "The last of the 'messages' must have content that is not empty.";
      throw new ApiError("invalidValue", message, { param: "messages" });
    }
    const start = input.findLastIndex((item) => !isAssistantText(item)) + 1;
    if (!this.#isAssistantsTurn || start === input.length) return { input };

    const texts = input.splice(start).filter(isAssistantText);
    return { input, prefill: texts.map(({ content }) => textIn(content)).join("") };
  }

  #readOwn(block: AssistantBlock, path: string, written: JsonObject): void {
    switch (block.type) {
      case "text":
      case "document":
        this.#readText(textIn(toParts(block)), written);
        return;
      case "thinking":
        this.#items.push(...reasoningOf(block));
        return;
      case "redacted_thinking":
        this.#items.push(...reasoningOf({ signature: block.data }));
        return;
      case "tool_use":
        if (this.#unanswered.has(block.id)) {
          throw inconsistent(path, `\`tool_use\` ids must be unique: ${quote(block.id)}.`);
        }
        this.#unanswered.set(block.id, path);
        this.#addCall(callOf(block), [written]);
        return;
      case "server_tool_use":
      case "mcp_tool_use":
        this.#serverCalls.set(block.id, callOf(block));
        if (!isOwnSearch(block.id)) this.#addBlock(written);
        return;
      case "other":
        this.#addBlock(written);
        return;
      case "server_tool_result": {
        const { tool_use_id: id, content } = block;
        const call = this.#serverCalls.get(id);
        if (!call) throw inconsistent(path, `no \`server_tool_use\` has the id ${quote(id)}.`);
        this.#serverCalls.delete(id);
        // Anthropic is sent the two blocks, and any other upstream a call with its output.
        if (!isOwnSearch(id)) this.#addBlock(written);
        this.#addCall(call, isOwnSearch(id) ? undefined : []);
        const output = replayedOutput(id, textParts(replayedResultText(content)));
        this.#items.push({ ...output, ...replayedSources(content) });
      }
    }
  }

  /** Anthropic splits a sentence into blocks wherever a citation begins or ends, so they are joined. */
  #readText(text: string, written: JsonObject): void {
    if (text === "") return;
    const last = this.#items.at(-1);
    let part = last && isAssistantText(last) ? last.content[0] : undefined;
    if (part?.type === "output_text") {
      part.text += text;
    } else {
      part = textPart("assistant", text);
      this.#addMessage("assistant", [part]);
    }
    this.blocks.append(part, written.type === "text" ? written : { type: "text", text });
  }

  #addCall(call: Item, written: JsonObject[] | undefined): void {
    this.#items.push(call);
    if (written) this.blocks.set(call.id, written);
  }

  #addBlock(block: JsonObject): void {
    this.#items.push({ type: ANTHROPIC_BLOCK, id: mintItemId(ANTHROPIC_BLOCK), block });
  }

  #readResult(block: ToolResultBlock, path: string, written: JsonObject): void {
    const id = block.tool_use_id;
    if (this.#unanswered.delete(id)) {
      const output = replayedOutput(id, resultParts(block));
      this.#items.push(output);
      // Later results of a running call become text, so this one must not keep the call open.
      if (block.status !== "running") this.blocks.set(output, [written]);
    } else if (this.#running.delete(id)) {
      this.#say([...textParts(`A further result of the call ${id}:`), ...resultParts(block)]);
    } else {
      throw inconsistent(
        path,
        `${NO_CALL}: ${quote(id)}. Answer each call once, in the next message.`,
      );
    }
    if (block.status === "running") this.#running.add(id);
  }

  #say(parts: ContentPart[]): void {
    for (const part of parts) this.#said.push(part);
  }

  #endClientsTurn(): void {
    for (const [id, path] of this.#unanswered) {
      throw inconsistent(path, `${NO_RESULT}: ${quote(id)}. Send its result in the next message.`);
    }
    this.#addMessage("user", this.#said);
    this.#said = [];
  }

  #addMessage(role: Message["role"], content: ContentPart[]): void {
    if (content.length > 0) this.#items.push(replayedMessage(role, content));
  }
}

function isAssistantText(item: Item): item is Message {
  return item.type === "message" && item.role === "assistant";
}

/** A signature of ours holds the reasoning and its state. Of any other block, only the text is of use. */
function reasoningOf({ thinking, signature }: Omit<ThinkingBlock, "type">): Item[] {
  const seal = signature && isSealedReasoning(signature) ? signature : undefined;
  return thinking || seal ? [replayedReasoning(thinking, seal)] : [];
}

function callOf({ id, name, input }: { id: string; name: string; input: object }): Item {
  return replayedCall(id, name, JSON.stringify(input));
}

// These words are Anthropic's, because clients recognise the two faults by them.
const NO_CALL = "unexpected `tool_use_id` found in `tool_result` blocks";
const NO_RESULT = "`tool_use` ids were found without `tool_result` blocks immediately after";
