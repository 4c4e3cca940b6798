import { StringDecoder } from "node:string_decoder";
import { parseJson } from "../../base/json.ts";
import type { TraceHead } from "../../protocol/console.ts";
import type { Tap } from "../../turn/backend.ts";
import type { MemoryAccount } from "../../turn/memory.ts";
import { TraceBuffer, type TraceRecord } from "./trace-buffer.ts";

/** The space reserved for a trace's first line, whose texts are truncated to fit. */
const HEAD_BYTES = 2048;
const HEAD_TEXT_LENGTH = 300;

export type TraceSummary = Omit<TraceHead, "format" | "version" | "cut">;

/** Redacts keys from a text. `isRefusal` marks an upstream's error, which most often quotes one. */
export type Redact = (text: string, isRefusal?: boolean) => string;

/**
 * Records one turn's traffic with the upstream and the client, in order. Requests, replies and
 * events each get a third of the space, so that a huge prompt cannot crowd out the reply. Most
 * traces are discarded, so keys are redacted only when one is serialized.
 */
export class Trace {
  /** Whether a request was sent to any upstream. */
  hasExchange = false;
  readonly #startedAt = performance.now();
  readonly #requests: TraceBuffer;
  readonly #replies: TraceBuffer;
  readonly #events: TraceBuffer;
  readonly #makeRedactor: () => Redact;
  #count = 0;
  #isCut = false;
  #endReply = () => {};

  constructor(maxBytes: number, memory: MemoryAccount, makeRedactor: () => Redact) {
    const share = Math.floor((maxBytes - HEAD_BYTES) / 3);
    this.#requests = new TraceBuffer(share, memory);
    this.#replies = new TraceBuffer(share, memory);
    this.#events = new TraceBuffer(share, memory);
    this.#makeRedactor = makeRedactor;
  }

  readonly openTap = (upstream: string, worker: string): Tap => {
    let decoder = new StringDecoder("utf8");
    let isRefusal = false;
    // Only whole lines are recorded, so that no key is split across two records and escapes
    // redaction.
    let partial = "";

    return {
      sent: ({ protocol, path, body }) => {
        this.#endReply();
        this.#endReply = () => {
          this.#addReply(partial, isRefusal);
          [partial, decoder] = ["", new StringDecoder("utf8")];
        };
        this.#addRequest({ upstream, worker, protocol, path }, body.toString());
      },
      answered: (status) => {
        isRefusal = status >= 300;
        this.#add(this.#replies, { kind: "upstream_status", details: { status } });
      },
      received: (chunk) => {
        const text = decoder.write(chunk);
        const end = text.lastIndexOf("\n") + 1;
        if (end > 0) this.#addReply(partial + text.slice(0, end), isRefusal);
        partial = end > 0 ? text.slice(end) : partial + text;
        if (partial.length > 2 * this.#replies.halfBytes) this.#endReply();
      },
    };
  };

  /** Records what the client was sent: an `event`, or the `response` of an unstreamed turn. */
  sentToClient(kind: "event" | "response", content: object): void {
    this.#add(this.#events, { kind, json: [kind, JSON.stringify(content)] });
  }

  repaired(repair: string): void {
    this.#add(this.#events, { kind: "repair", details: { repair } });
  }

  /** Serializes the trace as JSON Lines, and also returns the head that is its first line. */
  serialize(summary: TraceSummary): { head: TraceHead; text: string } {
    this.#endReply();
    const redact = this.#makeRedactor();
    const buffers = [this.#requests, this.#replies, this.#events];
    const head: TraceHead = {
      format: "callsign-trace",
      version: 1,
      ...summary,
      model: redact(summary.model).slice(0, HEAD_TEXT_LENGTH),
      error: summary.error && redact(summary.error).slice(0, HEAD_TEXT_LENGTH),
      cut: this.#isCut || buffers.some(({ hasGap }) => hasGap),
    };

    const records = buffers
      .flatMap((buffer) => buffer.records())
      .sort((one, other) => one.order - other.order);
    const lines = [head, ...records.map((record) => this.#toLine(record, redact))];
    return { head, text: lines.map((line) => `${JSON.stringify(line)}\n`).join("") };
  }

  #addRequest(details: object, text: string): void {
    const kind = "upstream_request";
    const { halfBytes } = this.#requests;
    this.hasExchange = true;
    if (Buffer.byteLength(text) <= 1.5 * halfBytes) {
      this.#add(this.#requests, { kind, details, json: ["body", text] });
      return;
    }

    // Keep the request's start and its newest messages. Redact first, as a cut could split a key.
    const bytes = Buffer.from(this.#makeRedactor()(text));
    const length = Math.floor(halfBytes / 3);
    const ends = `${bytes.subarray(0, length)}\n[…]\n${bytes.subarray(-length)}`;
    this.#isCut = true;
    this.#add(this.#requests, { kind, details, text: ends });
  }

  /**
   * Splits a large read into SSE frames, so that the buffer can keep part of it if not all fits.
   */
  #addReply(text: string, isRefusal: boolean): void {
    const isLarge = text.length > this.#replies.halfBytes / 4;
    for (const piece of isLarge ? text.split(/(?<=\n\n)/) : [text]) {
      if (piece !== "") this.#add(this.#replies, { kind: "upstream_data", text: piece, isRefusal });
    }
  }

  #add(buffer: TraceBuffer, record: Omit<TraceRecord, "order" | "ms">): void {
    buffer.add({
      order: this.#count++,
      ms: Math.round(performance.now() - this.#startedAt),
      ...record,
    });
  }

  #toLine({ ms, kind, details, json, text, isRefusal }: TraceRecord, redact: Redact): object {
    if (!json) return { ms, kind, ...details, text: text && redact(text, isRefusal) };

    const [name, redacted] = [json[0], redact(json[1])];
    const value = parseJson(redacted);
    return {
      ms,
      kind,
      ...details,
      ...(value === undefined ? { text: redacted } : { [name]: value }),
    };
  }
}
