import { inBatches } from "../../base/batches.ts";
import { JsonNesting } from "../../base/json.ts";
import { measureJson, parseJsonInSlices } from "../../base/sliced-json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import type { Entry } from "../../turn/history/entry.ts";
import { sizeInMemory } from "../../turn/memory.ts";
import type { Reservation } from "../reservation.ts";
import type { Scope } from "../sql/tables.ts";
import type { Transactions } from "../sql/transactions.ts";
import { selectItems } from "./items.ts";
import type { ListedItem } from "./listed-items.ts";
import type { LoadLimit } from "./load-limit.ts";

/** One statement reads this many rows and bytes, or one larger row, since SQLite's reads block. */
const BATCH = {
  count: 1000,
  bytes: 2 * 1024 * 1024,
  bytesOf: (row: ListedItem) => row.bytes + row.native_bytes,
};

/** A longer text is scanned and parsed in time slices. */
const SHORT_LENGTH = 64 * 1024;

/** A row of a listing takes about as much memory as this many values of JSON. */
const VALUES_PER_ROW = 3;

export interface ItemsSize {
  /** The size of the items' JSON. */
  bytes: number;
  /** The size of their native state's JSON. */
  nativeBytes: number;
  /** The number of values in both. */
  values: number;
}

export const emptySize = (): ItemsSize => ({ bytes: 0, nativeBytes: 0, values: 0 });

export interface LoadedItems {
  entries: Entry[];
  size: ItemsSize;
}

/** One attempt at a read whose data counts against a request's memory. */
export class ItemReader {
  readonly tenant: string;
  readonly reservation: Reservation;
  readonly limit: LoadLimit;
  readonly #transactions: Transactions;
  readonly #slicer = new TimeSlicer();

  constructor(
    transactions: Transactions,
    tenant: string,
    reservation: Reservation,
    limit: LoadLimit,
  ) {
    this.#transactions = transactions;
    this.tenant = tenant;
    this.reservation = reservation;
    this.limit = limit;
  }

  /** Runs one statement. */
  query<Result>(work: (scope: Scope) => Promise<Result>): Promise<Result> {
    return this.#transactions.query((db) => work(this.#transactions.scope(db, this.tenant)));
  }

  /** Runs several statements in one snapshot. */
  read<Result>(work: (scope: Scope) => Promise<Result>): Promise<Result> {
    return this.#transactions.read((db) => work(this.#transactions.scope(db, this.tenant)));
  }

  /**
   * Reserves, fetches and parses listed items. It stops before an item, other than the first, that
   * would take the values past `maxValues`. The size then includes that item.
   */
  async load(listed: ListedItem[], maxValues = Number.POSITIVE_INFINITY): Promise<LoadedItems> {
    let length = 0;
    for (const row of listed) length += row.bytes + row.native_bytes;
    this.reservation.take(sizeInMemory(length, listed.length * VALUES_PER_ROW));

    const entries: Entry[] = [];
    const size = emptySize();
    for (const batch of inBatches(listed, BATCH)) {
      for (const { body, native, bytes, native_bytes } of await this.#withText(batch)) {
        if (this.#slicer.isExhausted) await this.#slicer.yield();
        const isShort = bytes + native_bytes <= SHORT_LENGTH;
        const values = isShort
          ? new JsonNesting().feed(body).feed(native ?? "").values
          : (await this.#countValues(body)) + (await this.#countValues(native ?? ""));

        size.bytes += bytes;
        size.nativeBytes += native_bytes;
        size.values += values;
        if (size.values > maxValues && entries.length > 0) return { entries, size };

        const room = sizeInMemory(0, values);
        if (!this.reservation.tryTake(room)) await this.reservation.waitFor(room);
        const entry: Entry = { item: isShort ? JSON.parse(body) : await this.#parseLong(body) };
        if (native !== null)
          entry.native = isShort ? JSON.parse(native) : await this.#parseLong(native);
        entries.push(entry);
      }
    }
    return { entries, size };
  }

  /** Lets other work run, if this read has used up its time slice. */
  async pause(): Promise<void> {
    if (this.#slicer.isExhausted) await this.#slicer.yield();
  }

  /** Parses stored JSON whose text has been reserved. */
  async parse<Value>(text: string): Promise<Value> {
    await this.reservation.waitFor(sizeInMemory(0, await this.#countValues(text)));
    return text.length <= SHORT_LENGTH ? JSON.parse(text) : this.#parseLong(text);
  }

  /** Stored JSON is trusted to have the type that it was written with, as with `JSON.parse`. */
  #parseLong(text: string): Promise<ReturnType<typeof JSON.parse>> {
    return parseJsonInSlices(text, { check: () => this.reservation.checkHeap() });
  }

  async #countValues(text: string): Promise<number> {
    return (await measureJson(text, this.#slicer)).values;
  }

  /** An item never changes, so its text needs no snapshot. It may have been deleted, though. */
  async #withText(batch: ListedItem[]): Promise<(ListedItem & { body: string })[]> {
    if (batch.every(hasText)) return batch;
    await this.pause();

    const seqs = batch.map(({ seq }) => seq);
    const rows = await this.query((scope) =>
      selectItems(scope).select(["seq", "body", "native"]).where("seq", "in", seqs).execute(),
    );
    const bySeq = new Map(rows.map((row) => [row.seq, row]));
    return batch.map(({ seq, bytes, native_bytes }) => {
      const { body, native } = bySeq.get(seq) ?? this.reservation.restart();
      return { seq, bytes, native_bytes, body, native };
    });
  }
}

function hasText(row: ListedItem): row is ListedItem & { body: string } {
  return row.body !== null;
}
