import type { JsonObject } from "../../base/json.ts";
import type { Logprob } from "../../protocol/content.ts";
import type { PartKind } from "../../protocol/events.ts";
import type { ReplyWriter, TextStart, TextWriter } from "../backend.ts";
import type { NativeState } from "../history/entry.ts";
import { adoptNative } from "../history/entry.ts";

interface Piece {
  kind: PartKind;
  text: string;
  logprobs: Logprob[] | undefined;
}

type Operation = Piece | ((writer: TextWriter) => void);

/** Is given each new piece of text, and says how many more characters may be passed on. */
export type Admit = (text: string) => number;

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
  /** The kind of text that is held. An upstream may send its reasoning as either of two kinds. */
  #kind: PartKind | undefined;
  #queue: Operation[] = [];
  #writer: TextWriter | undefined;

  constructor({ type, phase }: TextStart, next: ReplyWriter, admit: Admit) {
    this.type = type;
    this.#own = { native: { origin: "" }, phase };
    this.#next = next;
    this.#admit = admit;
    if (type === "message") this.#kind = "output_text";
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
    this.#kind ??= kind;
    const count = this.#admit && kind === this.#kind ? this.#admit(text) : undefined;
    const isFree = count === undefined || (count === text.length && count > 0);
    if (isFree && this.#queue.length === 0) {
      this.announce().write(kind, text, logprobs);
      return;
    }
    this.#queue.push({ kind, text, logprobs });
    if (count) this.#pass(count);
  }

  startPart(kind: PartKind): void {
    this.#inTurn((writer) => writer.startPart(kind));
  }

  annotate(annotation: JsonObject): void {
    this.#inTurn((writer) => writer.annotate(annotation));
  }

  close(): void {
    this.isClosed = true;
    this.#inTurn((writer) => writer.close());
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
    const isOther = (each: Operation) => !isPiece(each) || each.kind !== this.#kind;
    this.#queue = this.#queue.filter(isOther);
    if (text !== "") this.announce().write(this.#kind ?? "output_text", text);
    if (this.#writer || this.type === "reasoning" || this.#queue.some(isPiece)) this.release();
  }

  #inTurn(operation: (writer: TextWriter) => void): void {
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
      } else if (each.kind !== this.#kind || each.text.length <= left) {
        if (each.kind === this.#kind) left -= each.text.length;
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
