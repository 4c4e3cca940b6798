import type { CallWriter, ReplyWriter } from "../turn/backend.ts";
import { dropItem } from "../turn/detached-writers.ts";
import type { CountRepair } from "../turn/repairs.ts";
import { TextFlow } from "./messages/text-flow.ts";
import { TagFinder } from "./tag-finder.ts";

/** Makes the errors for a reply that cannot be accepted. The backend names its upstream in them. */
export interface ReplyErrors {
  /** `reason` completes the sentence "Upstream 'name' …". */
  failure(reason: string): Error;
  /** Throws if `amount` exceeds the configured limit. */
  checkLimit(name: "upstream_reply_items" | "upstream_reply_bytes", amount: number): void;
}

/** What a parser writes to. It ends the reply at a stop string, which counts only in messages. */
export class Output {
  readonly repaired: CountRepair;
  /** All that the model has said to the user, other than preambles. */
  answer = "";
  hasCalls = false;
  thoughtLength = 0;
  /** Why a reply with neither an answer nor a call is a failure. It follows "The model". */
  fault: string | undefined;
  /** The model has said that it made a call, so an answer does not make up for the fault. */
  owesCall = false;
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
      text: (text) => this.#say(text),
      tag: () => this.stop(),
    });
  }

  get isStopped(): boolean {
    return this.#isStopped;
  }

  /** Nothing that the model writes from here on belongs to the reply. */
  stop(): void {
    this.#isStopped = true;
  }

  /** Ends the item in progress. Text that follows makes a message of this phase. */
  nextItem(phase?: string): void {
    this.#stops.flush();
    this.#flow.interrupt();
    this.#flow.phase = phase;
  }

  think(text: string): void {
    this.thoughtLength += text.length;
    if (!this.#isStopped) this.#flow.think(text);
  }

  say(text: string): void {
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

  #say(text: string): void {
    if (this.#isStopped) return;
    if (this.#flow.phase !== "commentary") this.answer += text;
    this.#flow.say(text);
  }
}
