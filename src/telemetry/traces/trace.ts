import { StringDecoder } from "node:string_decoder";
import { parseJson } from "../../base/json.ts";
import type { TraceHead } from "../../protocol/console.ts";
import type { Tap } from "../../turn/backend.ts";
import { TraceBuffer, type TraceRecord } from "./trace-buffer.ts";

/** Room for the first line, whose texts are cut to fit. */
const HEAD_BYTES = 2048;
const HEAD_TEXT_LENGTH = 300;

export type TraceFacts = Omit<TraceHead, "format" | "version" | "cut">;

/** Takes the keys out of a text. An upstream's refusal is where one is most likely to be quoted. */
export type Hide = (text: string, isRefusal?: boolean) => string;

/**
 * Both sides of one turn, in the order in which they happened. Requests, replies and events each
 * have a share of the room, so that a huge prompt does not crowd out the reply. Most traces are
 * dropped unread, so the work of hiding keys waits until one is written.
 */
export class Trace {
  /** Whether any upstream was asked. */
  hasExchange = false;
  readonly #startedAt = performance.now();
  readonly #requests: TraceBuffer;
  readonly #replies: TraceBuffer;
  readonly #events: TraceBuffer;
  readonly #hide: Hide;
  #count = 0;
  #isCut = false;
  #endReply = () => {};

  constructor(maxBytes: number, hide: Hide) {
    const share = Math.floor((maxBytes - HEAD_BYTES) / 3);
    this.#requests = new TraceBuffer(share);
    this.#replies = new TraceBuffer(share);
    this.#events = new TraceBuffer(share);
    this.#hide = hide;
  }

  readonly openTap = (upstream: string, worker: string): Tap => {
    let decoder = new StringDecoder("utf8");
    let isRefusal = false;
    // Only whole lines are noted, so that no key lies across two notes.
    let partial = "";

    return {
      sent: ({ protocol, path, body }) => {
        this.#endReply();
        this.#endReply = () => {
          this.#noteReply(partial, isRefusal);
          [partial, decoder] = ["", new StringDecoder("utf8")];
        };
        this.#noteRequest({ upstream, worker, protocol, path }, body.toString());
      },
      answered: (status) => {
        isRefusal = status >= 300;
        this.#add(this.#replies, { kind: "upstream_status", details: { status } });
      },
      received: (chunk) => {
        const text = decoder.write(chunk);
        const end = text.lastIndexOf("\n") + 1;
        if (end > 0) this.#noteReply(partial + text.slice(0, end), isRefusal);
        partial = end > 0 ? text.slice(end) : partial + text;
        if (partial.length > 2 * this.#replies.halfBytes) this.#endReply();
      },
    };
  };

  /** Something that the client was sent: an `event`, or the `response` of an unstreamed turn. */
  sentToClient(kind: "event" | "response", content: object): void {
    this.#add(this.#events, { kind, json: [kind, JSON.stringify(content)] });
  }

  repaired(repair: string): void {
    this.#add(this.#events, { kind: "repair", details: { repair } });
  }

  /** The trace as JSON Lines, with its head as it stands there. */
  write(facts: TraceFacts): { head: TraceHead; text: string } {
    this.#endReply();
    const sides = [this.#requests, this.#replies, this.#events];
    const head: TraceHead = {
      format: "callsign-trace",
      version: 1,
      ...facts,
      model: this.#hide(facts.model).slice(0, HEAD_TEXT_LENGTH),
      error: facts.error && this.#hide(facts.error).slice(0, HEAD_TEXT_LENGTH),
      cut: this.#isCut || sides.some(({ hasGap }) => hasGap),
    };

    const notes = sides
      .flatMap((side) => side.notes())
      .sort((one, other) => one.order - other.order);
    const lines = [head, ...notes.map((note) => this.#recordOf(note))];
    return { head, text: lines.map((line) => `${JSON.stringify(line)}\n`).join("") };
  }

  #noteRequest(details: object, text: string): void {
    const kind = "upstream_request";
    const { halfBytes } = this.#requests;
    this.hasExchange = true;
    if (Buffer.byteLength(text) <= 1.5 * halfBytes) {
      this.#add(this.#requests, { kind, details, json: ["body", text] });
      return;
    }

    // Its start and its newest messages. Keys go first, as a cut could fall inside one.
    const bytes = Buffer.from(this.#hide(text));
    const length = Math.floor(halfBytes / 3);
    const ends = `${bytes.subarray(0, length)}\n[…]\n${bytes.subarray(-length)}`;
    this.#isCut = true;
    this.#add(this.#requests, { kind, details, text: ends });
  }

  /** One read may bring a whole reply, of which the notebook can then keep some lines. */
  #noteReply(text: string, isRefusal: boolean): void {
    const isLarge = text.length > this.#replies.halfBytes / 4;
    for (const piece of isLarge ? text.split(/(?<=\n\n)/) : [text]) {
      if (piece !== "") this.#add(this.#replies, { kind: "upstream_data", text: piece, isRefusal });
    }
  }

  #add(side: TraceBuffer, note: Omit<TraceRecord, "order" | "ms">): void {
    side.add({
      order: this.#count++,
      ms: Math.round(performance.now() - this.#startedAt),
      ...note,
    });
  }

  #recordOf({ ms, kind, details, json, text, isRefusal }: TraceRecord): object {
    if (!json) return { ms, kind, ...details, text: text && this.#hide(text, isRefusal) };

    const [name, hidden] = [json[0], this.#hide(json[1])];
    const value = parseJson(hidden);
    return {
      ms,
      kind,
      ...details,
      ...(value === undefined ? { text: hidden } : { [name]: value }),
    };
  }
}
