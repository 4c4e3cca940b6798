import type { CallAttributes } from "../../protocol/call-attributes.ts";
import type { CallStart, CallWriter, ReplyWriter } from "../backend.ts";
import { adoptNative, type NativeState } from "../history/entry.ts";

/** A function call that the next stage hears of only when it is announced. */
export class HeldCall implements CallWriter {
  readonly start: CallStart;
  /** The arguments so far. */
  text = "";
  /** Whether the model has finished the call. */
  isClosed = false;
  readonly #next: ReplyWriter;
  readonly #native: NativeState = { origin: "" };
  #attributes: CallAttributes | undefined;
  #writer: CallWriter | undefined;

  constructor(start: CallStart, next: ReplyWriter) {
    this.start = start;
    this.#next = next;
  }

  get native(): NativeState {
    return this.#writer?.native ?? this.#native;
  }

  get isAnnounced(): boolean {
    return this.#writer !== undefined;
  }

  write(text: string): void {
    this.text += text;
    this.#writer?.write(text);
  }

  close(attributes?: CallAttributes): void {
    this.#attributes = attributes;
    this.isClosed = true;
  }

  /** Opens the call in the next stage with these arguments. Later ones follow as they arrive. */
  announce(text = this.text): CallWriter {
    if (!this.#writer) {
      this.#writer = this.#next.openCall(this.start);
      adoptNative(this.#writer.native, this.#native);
      this.#writer.write(text);
    }
    return this.#writer;
  }

  /** Lets the client run the call. `text` replaces the arguments unless they have been sent. */
  release(text: string): void {
    this.announce(text).close(this.#attributes);
  }
}
