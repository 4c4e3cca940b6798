import type { CallWriter } from "../backend.ts";
import type { NativeState } from "../history/entry.ts";

/** Passes a call on unchanged, and shows a stage each piece of its arguments. */
export class WatchedCall implements CallWriter {
  readonly close: CallWriter["close"];
  readonly #writer: CallWriter;
  readonly #onWrite: (text: string) => void;

  /** `close` is called in place of the writer's own. */
  constructor(
    writer: CallWriter,
    onWrite: (text: string) => void,
    close: CallWriter["close"] = (attributes) => writer.close(attributes),
  ) {
    this.#writer = writer;
    this.#onWrite = onWrite;
    this.close = close;
  }

  /** A held call's state becomes another object when the call is announced. */
  get native(): NativeState {
    return this.#writer.native;
  }

  write(text: string): void {
    this.#onWrite(text);
    this.#writer.write(text);
  }
}
