import type { PartKind } from "../protocol/events.ts";
import type { CallWriter, OtherWriter, TextStart, TextWriter } from "./backend.ts";
import type { NativeState } from "./history/entry.ts";

// Writers for output that no client will see.

/** Returns a writer that discards a call or another item. */
export function dropItem(): CallWriter & OtherWriter {
  return { native: { origin: "" }, isDropped: true, write() {}, relay() {}, close() {} };
}

/** Keeps the text of a message or a reasoning item in memory. */
export class BufferedText implements TextWriter {
  readonly native: NativeState = { origin: "" };
  readonly isOpen = true;
  isClosed = false;
  phase: string | undefined;
  readonly #texts = new Map<PartKind, string>();

  constructor({ phase }: TextStart) {
    this.phase = phase;
  }

  textOf(kind: PartKind): string {
    return this.#texts.get(kind) ?? "";
  }

  write(kind: PartKind, text: string): void {
    this.#texts.set(kind, this.textOf(kind) + text);
  }

  startPart(): void {}

  annotate(): void {}

  close(): void {
    this.isClosed = true;
  }
}
