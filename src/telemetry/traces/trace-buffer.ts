/** About what a line takes besides its content. */
const LINE_BYTES = 64;

export interface TraceRecord {
  /** Its place among the notes of all sides. */
  order: number;
  ms: number;
  kind: string;
  details?: object;
  /** Its content, which may hold keys. As `json`, it is embedded under this name. */
  json?: [name: string, text: string];
  text?: string;
  isRefusal?: boolean;
}

/** One side of a trace. When it is full, it keeps its start and its end, where a failure shows. */
export class TraceBuffer {
  /** The most that one note can take and still be sure of a place. */
  readonly halfBytes: number;
  hasGap = false;
  readonly #start: TraceRecord[] = [];
  readonly #end: { note: TraceRecord; bytes: number }[] = [];
  #startBytes = 0;
  #endBytes = 0;

  constructor(maxBytes: number) {
    this.halfBytes = Math.floor(maxBytes / 2);
  }

  add(note: TraceRecord): void {
    const { details = {}, json, text = "" } = note;
    const content = json?.[1] ?? JSON.stringify(text);
    const bytes = LINE_BYTES + JSON.stringify(details).length + Buffer.byteLength(content);

    if (this.#endBytes === 0 && !this.hasGap && this.#startBytes + bytes <= this.halfBytes) {
      this.#start.push(note);
      this.#startBytes += bytes;
      return;
    }
    this.#end.push({ note, bytes });
    this.#endBytes += bytes;
    while (this.#startBytes + this.#endBytes > 2 * this.halfBytes) {
      this.#endBytes -= this.#end.shift()?.bytes ?? 0;
      this.hasGap = true;
    }
  }

  notes(): TraceRecord[] {
    const mark = this.hasGap && { after_gap: true };
    const end = this.#end.map(({ note }) => ({ ...note, details: { ...note.details, ...mark } }));
    return [...this.#start, ...end];
  }
}
