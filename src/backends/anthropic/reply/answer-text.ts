import { countCodePoints } from "../../../base/code-points.ts";
import type { JsonObject } from "../../../base/json.ts";
import { ANTHROPIC_CITATION } from "../../../protocol/item-kinds.ts";
import type { ReplyWriter, TextWriter } from "../../../turn/backend.ts";
import type { Block } from "./events.ts";

/**
 * Writes text blocks as messages. Anthropic begins a new block wherever a citation begins or ends,
 * so blocks in a row make one message with annotations, except for a client that speaks Messages.
 */
export class AnswerText {
  readonly #reply: ReplyWriter;
  readonly #isNativeClient: boolean;
  #writer: TextWriter | undefined;
  #length = 0;

  constructor({ reply, isNativeClient }: { reply: ReplyWriter; isNativeClient: boolean }) {
    this.#reply = reply;
    this.#isNativeClient = isNativeClient;
  }

  sinkFor(block: Block) {
    const start = this.#length;
    return {
      write: (text: string) => {
        if (text === "") return;
        this.#writer ??= this.#reply.openText({ type: "message" });
        this.#writer.write("output_text", text);
        this.#length += countCodePoints(text);
      },
      close: () => {
        for (const citation of block.citations ?? []) this.#annotate(citation, start);
        if (this.#isNativeClient) this.interrupt();
      },
    };
  }

  /** Ends the message, because another kind of block follows or the turn has ended. */
  interrupt(): void {
    this.#writer?.close();
    this.#writer = undefined;
    this.#length = 0;
  }

  #annotate(citation: JsonObject, start_index: number): void {
    const { url, title } = citation;
    if (this.#isNativeClient) {
      this.#writer?.annotate({ type: ANTHROPIC_CITATION, citation });
    } else if (typeof url === "string") {
      const span = { start_index, end_index: this.#length };
      this.#writer?.annotate({ type: "url_citation", url, title: title ?? url, ...span });
    }
  }
}
