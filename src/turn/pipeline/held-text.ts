import { countCodePoints } from "../../base/code-points.ts";
import type { JsonObject } from "../../base/json.ts";
import type { Logprob } from "../../protocol/content.ts";
import type { PartKind } from "../../protocol/events.ts";
import type { ReplyWriter, TextStart, TextWriter } from "../backend.ts";
import { moveAnnotation } from "../citations/annotations.ts";
import type { NativeState } from "../history/entry.ts";
import { adoptNative } from "../history/entry.ts";

interface Piece {
  kind: PartKind;
  text: string;
  logprobs: Logprob[] | undefined;
}

type Operation = Piece | ((writer: TextWriter) => void);

/**
 * Is given each new piece of text, and says how many more characters may be passed on, counted from
 * the first that is held. `Infinity` passes on all of them.
 */
export type Admit = (text: string, kind: PartKind) => number;

/**
 * A message or a reasoning item whose text a stage may hold back. It opens in the next stage only
 * when some of it is passed on, and parts, annotations and logprobs keep their place in the text.
 */
export class HeldText implements TextWriter {
  readonly type: TextStart["type"];
  isClosed = false;
  readonly #next: ReplyWriter;
  readonly #own: { native: NativeState; phase: string | undefined };
  #admit: Admit | undefined;
  #queue: Operation[] = [];
  #writer: TextWriter | undefined;
  /** Where an offset in the held text is in the text that has replaced it. */
  #move: ((offset: number) => number) | undefined;

  constructor({ type, phase }: TextStart, next: ReplyWriter, admit: Admit) {
    this.type = type;
    this.#own = { native: { origin: "" }, phase };
    this.#next = next;
    this.#admit = admit;
  }

  get native(): NativeState {
    return (this.#writer ?? this.#own).native;
  }

  get phase(): string | undefined {
    return (this.#writer ?? this.#own).phase;
  }

  set phase(phase: string | undefined) {
    (this.#writer ?? this.#own).phase = phase;
  }

  get isOpen(): boolean {
    return this.#writer?.isOpen ?? true;
  }

  /** Whether the next stage knows of the item. */
  get isAnnounced(): boolean {
    return this.#writer !== undefined;
  }

  textOf(kind: PartKind): string {
    const held = this.#queue.map((each) => (isPiece(each) && each.kind === kind ? each.text : ""));
    return (this.#writer?.textOf(kind) ?? "") + held.join("");
  }

  write(kind: PartKind, text: string, logprobs?: Logprob[]): void {
    const count = this.#admit ? this.#admit(text, kind) : Number.POSITIVE_INFINITY;
    if (count > 0 && count >= text.length && this.#queue.length === 0) {
      this.announce().write(kind, text, logprobs);
      return;
    }
    this.#queue.push({ kind, text, logprobs });
    if (count > 0) this.#pass(count);
  }

  startPart(kind: PartKind): void {
    this.#enqueue((writer) => writer.startPart(kind));
  }

  annotate(annotation: JsonObject): void {
    this.#enqueue((writer) =>
      writer.annotate(this.#move ? moveAnnotation(annotation, this.#move) : annotation),
    );
  }

  close(): void {
    this.isClosed = true;
    this.#enqueue((writer) => writer.close());
  }

  /** Opens the item in the next stage, if that has not been done. */
  announce(): TextWriter {
    if (!this.#writer) {
      this.#writer = this.#next.openText({ type: this.type, phase: this.#own.phase });
      adoptNative(this.#writer.native, this.#own.native);
    }
    return this.#writer;
  }

  /** Passes on all that is held, and holds nothing from now on. */
  release(): void {
    this.#admit = undefined;
    this.#pass(Number.POSITIVE_INFINITY);
  }

  /** Drops the held text, and passes on `text` in its place. A message left empty is not opened. */
  replace(text: string): void {
    if (text !== "") {
      const held = this.textOf("output_text");
      const start = countCodePoints(held.slice(0, Math.max(0, held.indexOf(text))));
      const length = countCodePoints(text);
      this.#move = (offset) => Math.min(Math.max(0, offset - start), length);
    }
    this.#queue = this.#queue.filter((each) => !isPiece(each));
    if (text !== "") this.announce().write("output_text", text);
    if (this.#writer || this.type === "reasoning") this.release();
  }

  /** Applies an operation once all that came before it has been passed on. */
  #enqueue(operation: (writer: TextWriter) => void): void {
    if (this.#writer && this.#queue.length === 0) operation(this.#writer);
    else this.#queue.push(operation);
  }

  #pass(count: number): void {
    const writer = this.announce();
    let left = count;
    let passed = 0;

    for (const each of this.#queue) {
      if (!isPiece(each)) {
        each(writer);
      } else if (each.text.length <= left) {
        left -= each.text.length;
        writer.write(each.kind, each.text, each.logprobs);
      } else {
        writer.write(each.kind, each.text.slice(0, left));
        each.text = each.text.slice(left);
        break;
      }
      passed++;
    }
    this.#queue.splice(0, passed);
  }
}

function isPiece(operation: Operation): operation is Piece {
  return typeof operation !== "function";
}
