import type { MemoryAccount } from "../../turn/memory.ts";

/** The approximate size of a trace's line without its content. */
const LINE_BYTES = 64;

export interface TraceRecord {
  /** The record's position among the records of all the trace's buffers. */
  order: number;
  ms: number;
  kind: string;
  details?: object;
  /** JSON content, and the field name to embed it under. Like `text`, it may still hold keys. */
  json?: [name: string, text: string];
  text?: string;
  isRefusal?: boolean;
}

/**
 * Holds one kind of a trace's records. When it is full, it drops records from the middle, and keeps
 * the start and the end, where a failure shows.
 */
export class TraceBuffer {
  /** Half of the capacity. A record of up to this size is sure to fit. */
  readonly halfBytes: number;
  hasGap = false;
  readonly #memory: MemoryAccount;
  /** The most that the buffer has held, which is what it counts as in the memory budget. */
  #peakBytes = 0;
  readonly #start: TraceRecord[] = [];
  readonly #end: { record: TraceRecord; bytes: number }[] = [];
  #startBytes = 0;
  #endBytes = 0;

  constructor(maxBytes: number, memory: MemoryAccount) {
    this.#memory = memory;
    this.halfBytes = Math.floor(maxBytes / 2);
  }

  add(record: TraceRecord): void {
    const { details = {}, json, text = "" } = record;
    const content = json?.[1] ?? JSON.stringify(text);
    const bytes = LINE_BYTES + JSON.stringify(details).length + Buffer.byteLength(content);

    const peakBytes = Math.min(this.#startBytes + this.#endBytes + bytes, 2 * this.halfBytes);
    if (peakBytes > this.#peakBytes) {
      if (!this.#memory.tryCharge(peakBytes - this.#peakBytes)) {
        this.hasGap = true;
        return;
      }
      this.#peakBytes = peakBytes;
    }

    if (this.#endBytes === 0 && !this.hasGap && this.#startBytes + bytes <= this.halfBytes) {
      this.#start.push(record);
      this.#startBytes += bytes;
      return;
    }
    this.#end.push({ record, bytes });
    this.#endBytes += bytes;
    while (this.#startBytes + this.#endBytes > 2 * this.halfBytes) {
      this.#endBytes -= this.#end.shift()?.bytes ?? 0;
      this.hasGap = true;
    }
  }

  records(): TraceRecord[] {
    const mark = this.hasGap && { after_gap: true };
    const end = this.#end.map(({ record }) => ({
      ...record,
      details: { ...record.details, ...mark },
    }));
    return [...this.#start, ...end];
  }
}
