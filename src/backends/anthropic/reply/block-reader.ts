import { parseJsonObject } from "../../../base/json.ts";
import { typeOf } from "../../../base/zod-schemas.ts";
import { quote } from "../../../protocol/errors.ts";
import type { ReplyWriter } from "../../../turn/backend.ts";
import type { AcceptedNames } from "../../accepted-names.ts";
import type { UpstreamErrors } from "../../failures/upstream-errors.ts";
import { AnswerText } from "./answer-text.ts";
import type { Block, BlockDelta } from "./events.ts";
import { ServerBlocks } from "./server-blocks.ts";

export interface BlockReaderOptions {
  reply: ReplyWriter;
  errors: UpstreamErrors;
  names: AcceptedNames;
  /** The request's `include`. */
  include: string[];
  /** The client speaks Messages too, so it gets each block and citation as it came. */
  isNativeClient: boolean;
}

/** Where one block's text goes. `close` is called once the block is whole. */
export interface BlockSink {
  write?(text: string): void;
  close(): void;
}

interface OpenBlock {
  block: Block;
  sink: BlockSink;
  /** The input of a call, as it has been streamed so far. */
  json: string;
}

/** Adds up the blocks of a turn, and writes each to the reply as an item. */
export class BlockReader {
  /** Every block so far, as a request would have it. */
  readonly content: Block[] = [];
  hasCalls = false;
  hasIncomplete = false;
  readonly #names: AcceptedNames;
  readonly #reply: ReplyWriter;
  readonly #errors: UpstreamErrors;
  readonly #answer: AnswerText;
  readonly #server: ServerBlocks;
  readonly #open = new Map<number, OpenBlock>();

  constructor(options: BlockReaderOptions) {
    this.#reply = options.reply;
    this.#names = options.names;
    this.#errors = options.errors;
    this.#answer = new AnswerText(options);
    this.#server = new ServerBlocks(options);
  }

  start(index: number, block: Block): void {
    if (this.#open.has(index)) throw this.#errors.failure(`began its block ${index} twice.`);
    this.#errors.checkLimit("upstream_reply_items", this.content.push(block));
    if (block.type !== "text") this.#answer.interrupt();

    const open: OpenBlock = { block, json: "", sink: this.#sinkFor(block, () => open.json) };
    this.#open.set(index, open);
    open.sink.write?.(block.text ?? block.thinking ?? "");
  }

  add(index: number, delta: BlockDelta): void {
    const open = this.#open.get(index);
    if (!open)
      throw this.#errors.failure(`sent a delta for its block ${index}, which is not open.`);
    const { block, sink } = open;

    switch (delta.type) {
      case "text_delta":
      case "thinking_delta": {
        const field = delta.type === "text_delta" ? "text" : "thinking";
        if (block.type !== field) throw this.#misplaced(delta, block);
        block[field] = (block[field] ?? "") + (delta[field] ?? "");
        sink.write?.(delta[field] ?? "");
        break;
      }
      case "input_json_delta":
        if (!block.type.endsWith("tool_use")) throw this.#misplaced(delta, block);
        open.json += delta.partial_json ?? "";
        sink.write?.(delta.partial_json ?? "");
        break;
      case "signature_delta":
        block.signature = delta.signature;
        break;
      case "citations_delta":
        block.citations ??= [];
        if (delta.citation) block.citations.push(delta.citation);
        break;
      case "compaction_delta":
        Object.assign(block, delta, { type: block.type });
        break;
    }
  }

  /** A block that the upstream calls incomplete stays open, and so its item ends as incomplete. */
  stop(index: number, isIncomplete = false): void {
    const open = this.#open.get(index);
    this.#open.delete(index);
    this.hasIncomplete ||= isIncomplete;
    if (!open || isIncomplete) return;
    if (open.json !== "") open.block.input = parseJsonObject(open.json) ?? {};
    open.sink.close();
  }

  endMessage(isWhole: boolean): void {
    for (const index of [...this.#open.keys()]) this.stop(index, !isWhole);
  }

  endTurn(): void {
    this.#answer.interrupt();
    this.#server.end();
  }

  #sinkFor(block: Block, streamedInput: () => string): BlockSink {
    if (block.type === "text") return this.#answer.sinkFor(block);
    if (block.type === "tool_use") return this.#callSink(block, streamedInput);
    if (block.type !== "thinking" && block.type !== "redacted_thinking") {
      return { close: () => this.#server.add(block) };
    }

    const writer = this.#reply.openText({ type: "reasoning" });
    return {
      write: (text) => writer.write("reasoning_text", text),
      close() {
        const { data, signature } = block;
        writer.native.opaque = data ? { data } : { signature: signature ?? "" };
        writer.close();
      },
    };
  }

  #callSink(block: Block, streamedInput: () => string): BlockSink {
    if (!block.name) throw this.#errors.failure("sent a call without a name.");
    this.hasCalls = true;
    const writer = this.#reply.openCall({
      type: "function_call",
      name: this.#names.fromUpstream(block.name),
    });
    writer.native.callId = block.id ?? undefined;
    // Code that Anthropic runs may call a tool, and the call must say so when it goes back.
    const { caller } = block;
    if ((typeOf(caller) ?? "direct") !== "direct") writer.native.opaque = { caller };

    return {
      write: (text) => writer.write(text),
      close() {
        if (streamedInput() === "") writer.write(JSON.stringify(block.input ?? {}));
        writer.close();
      },
    };
  }

  #misplaced(delta: BlockDelta, block: Block) {
    return this.#errors.failure(
      `sent a ${quote(delta.type)} in a block of type ${quote(block.type)}.`,
    );
  }
}
