import { StringDecoder } from "node:string_decoder";
import type { TraceHead } from "../../protocol/console.ts";
import { parseJson } from "../../protocol/json.ts";
import type { Tap } from "../../turn/backend.ts";

/** About what a line takes besides its content. */
const LINE_BYTES = 48;

/** Room for the first line, whose error is cut to fit. */
const HEAD_BYTES = 2048;
const ERROR_LENGTH = 300;

interface Note {
  ms: number;
  kind: string;
  details?: object;
  /** Its content, which may hold keys. As `json`, it is embedded under this name. */
  json?: [name: string, text: string];
  text?: string;
}

type Side = "sent" | "received" | "told";

/**
 * Both sides of one turn, in the order in which they happened. Each side has its own share of the
 * room, so that a huge prompt does not crowd out the reply. Most traces are dropped unread, so the
 * work of hiding keys waits until one is written.
 */
export class Trace {
  readonly #startedAt = performance.now();
  readonly #notes: Note[] = [];
  readonly #room: Record<Side, number>;
  readonly #hide: (text: string) => string;
  #isCut = false;
  #endReply = () => {};

  constructor(maxBytes: number, hide: (text: string) => string) {
    const share = Math.floor((maxBytes - HEAD_BYTES) / 3);
    this.#room = { sent: share, received: share, told: share };
    this.#hide = hide;
  }

  /** Whether any upstream was asked. */
  get hasExchange(): boolean {
    return this.#notes.some(({ kind }) => kind === "upstream_request");
  }

  readonly overhear = (upstream: string, worker: string): Tap => {
    let decoder = new StringDecoder("utf8");
    // Only whole lines are noted, so that no key lies across two notes.
    let partial = "";
    const note = (text: string) => this.#add("received", { kind: "upstream_data", text });

    return {
      sent: ({ protocol, path, body }) => {
        this.#endReply();
        this.#endReply = () => {
          if (partial !== "") note(partial);
          [partial, decoder] = ["", new StringDecoder("utf8")];
        };
        this.#noteRequest({ upstream, worker, protocol, path }, body);
      },
      answered: (status) => this.#add("received", { kind: "upstream_status", details: { status } }),
      received: (chunk) => {
        if (this.#room.received < 0) return;
        const text = decoder.write(chunk);
        const end = text.lastIndexOf("\n") + 1;
        if (end > 0) note(partial + text.slice(0, end));
        partial = end > 0 ? text.slice(end) : partial + text;
        if (partial.length > this.#room.received) this.#endReply();
      },
    };
  };

  /** Something that the client was sent: an `event`, or the `response` of an unstreamed turn. */
  told(kind: "event" | "response", content: object): void {
    if (this.#room.told >= 0) this.#add("told", { kind, json: [kind, JSON.stringify(content)] });
  }

  repaired(repair: string): void {
    this.#add("told", { kind: "repair", details: { repair } });
  }

  /** The trace as JSON Lines, with its head as it stands there. */
  write(facts: Omit<TraceHead, "format" | "version" | "cut">): { head: TraceHead; text: string } {
    this.#endReply();
    const head: TraceHead = {
      format: "callsign-trace",
      version: 1,
      ...facts,
      model: this.#hide(facts.model).slice(0, ERROR_LENGTH),
      error: facts.error && this.#hide(facts.error).slice(0, ERROR_LENGTH),
      cut: this.#isCut,
    };
    const lines = [head, ...this.#notes.map((note) => this.#recordOf(note))];
    return { head, text: lines.map((line) => `${JSON.stringify(line)}\n`).join("") };
  }

  #noteRequest(details: object, body: string | Buffer): void {
    const kind = "upstream_request";
    const text = body.toString();
    const fits = Buffer.byteLength(text) + LINE_BYTES <= this.#room.sent;
    if (fits) {
      this.#add("sent", { kind, details, json: ["body", text] });
      return;
    }

    // Its start, and the fact that it was sent. Keys go first, as the cut could fall inside one.
    const length = Math.floor(Math.max(this.#room.sent, 0) / 8);
    const start = length > 0 ? this.#hide(text).slice(0, length) : "";
    this.#isCut = true;
    this.#add("sent", { kind, details, text: start });
  }

  #add(side: Side, note: Omit<Note, "ms">): void {
    const { details = {}, json, text } = note;
    const content = json?.[1] ?? JSON.stringify(text ?? "");
    this.#room[side] -= LINE_BYTES + JSON.stringify(details).length + Buffer.byteLength(content);

    if (this.#room[side] < 0) this.#isCut = true;
    else this.#notes.push({ ms: Math.round(performance.now() - this.#startedAt), ...note });
  }

  #recordOf({ ms, kind, details, json, text }: Note): object {
    if (!json) return { ms, kind, ...details, text: text && this.#hide(text) };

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
