import { TagFinder } from "../base/tag-finder.ts";
import type { CallWriter, ReplyWriter } from "../turn/backend.ts";
import { dropItem } from "../turn/detached-writers.ts";
import type { CountRepair } from "../turn/repairs.ts";
import { TextFlow } from "./messages/text-flow.ts";

/** Makes the errors for a reply that cannot be accepted. Each names the upstream. */
export interface ReplyErrors {
  /** `reason` completes the sentence "Upstream 'name' …". */
  failure(reason: string): Error;
  /** Throws if `amount` exceeds the configured limit. */
  checkLimit(name: "upstream_reply_items" | "upstream_reply_bytes", amount: number): void;
}

/**
 * Receives the text, reasoning and calls that a parser finds, and writes them to the reply as
 * items. It ends the reply at a stop string, which it looks for only in messages.
 */
export class Output {
  readonly repaired: CountRepair;
  /** All the text that the model has written to the user, without preambles. */
  answer = "";
  hasCalls = false;
  reasoningLength = 0;
  /**
   * The error to report if the reply has neither an answer nor a call. It completes the sentence
   * "The model …".
   */
  failureReason: string | undefined;
  /** The model signalled a call, so `fault` is reported even if the reply has an answer. */
  signalledCall = false;
  readonly #reply: ReplyWriter;
  readonly #flow: TextFlow;
  readonly #stops: TagFinder;
  #isStopped = false;

  constructor(reply: ReplyWriter, stopStrings: string[], errors: ReplyErrors) {
    let items = 0;
    function counted<Start, Writer>(open: (start: Start) => Writer) {
      return (start: Start) => {
        errors.checkLimit("upstream_reply_items", ++items);
        return open(start);
      };
    }

    this.repaired = reply.repaired;
    this.#reply = {
      ...reply,
      openText: counted(reply.openText),
      openCall: counted(reply.openCall),
    };
    this.#flow = new TextFlow(this.#reply);
    this.#stops = new TagFinder(stopStrings, {
      text: (text) => this.#emitText(text),
      tag: () => this.stop(),
    });
  }

  get isStopped(): boolean {
    return this.#isStopped;
  }

  /** Ends the reply. Whatever the model writes after this is discarded. */
  stop(): void {
    this.#isStopped = true;
  }

  /** Ends the item in progress. The next message gets the given phase. */
  nextItem(phase?: string): void {
    this.#stops.flush();
    this.#flow.interrupt();
    this.#flow.phase = phase;
  }

  writeReasoning(text: string): void {
    this.reasoningLength += text.length;
    if (!this.#isStopped) this.#flow.writeReasoning(text);
  }

  writeText(text: string): void {
    this.#stops.write(text);
  }

  openCall(name: string): CallWriter {
    this.nextItem();
    if (this.#isStopped) return dropItem();
    this.hasCalls = true;
    return this.#reply.openCall({ type: "function_call", name });
  }

  end(): void {
    this.#stops.flush();
    this.#flow.end(this.hasCalls);
  }

  #emitText(text: string): void {
    if (this.#isStopped) return;
    if (this.#flow.phase !== "commentary") this.answer += text;
    this.#flow.writeText(text);
  }
}
