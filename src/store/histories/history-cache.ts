import { LRUCache } from "lru-cache";
import type { Entry } from "../../turn/history/entry.ts";
import { type CacheRoom, sizeInMemory } from "../../turn/memory.ts";
import { emptySize, type ItemsSize, type LoadedItems } from "../items/item-reader.ts";

/** What another replica has deleted is never used, and leaves this one's memory within this time. */
const LIFETIME_MS = 10 * 60_000;

const MAX_TREES = 10_000;

/** An entry counts twice, because backends keep the bytes that they have sent of a cached history. */
const COPIES = 2;

/** What a history takes besides its items. */
const HISTORY_BYTES = 512;

export type HistoryKind = "chain" | "conversation";

/** A history whose owner is visible has not changed for as long as its version has not. */
export interface HistoryVersion {
  /** The `seq` and the revision of the conversation that holds some of its items, if one does. */
  conversation: number | null;
  revision: number | null;
  /** The number of the database's latest import. */
  imports: number | null;
}

/** A history that was loaded, with all that were built on it. They are evicted together. */
interface HistoryTree {
  tenant: string;
  conversation: number | null;
  keys: Set<string>;
  bytes: number;
}

export interface CachedHistory {
  readonly tree: HistoryTree;
  readonly version: HistoryVersion;
  /** The history that this one continues, and the entries that it adds. */
  readonly parent: CachedHistory | undefined;
  readonly added: Entry[];
  /** The number and the size of all its entries. */
  readonly length: number;
  readonly size: ItemsSize;
}

export const keyOf = (kind: HistoryKind, id: string) => `${kind}:${id}`;

export function entriesOf(history: CachedHistory): Entry[] {
  const entries = new Array<Entry>(history.length);
  for (let part: CachedHistory | undefined = history; part; part = part.parent) {
    let at = part.length - part.added.length;
    for (const entry of part.added) entries[at++] = entry;
  }
  return entries;
}

export function memoryOf({ bytes, nativeBytes, values }: ItemsSize): number {
  return sizeInMemory(bytes + nativeBytes, values);
}

/**
 * Parsed histories. The cache never decides whether one is current: its user compares the version
 * with the database's. It holds nothing until it is given room.
 */
export class HistoryCache {
  /** Counts deletions, so that a load which one overtook can keep its result out of the cache. */
  deletions = 0;
  readonly #histories = new Map<string, CachedHistory>();
  readonly #trees = new LRUCache<HistoryTree, HistoryTree>({
    max: MAX_TREES,
    ttl: LIFETIME_MS,
    ttlAutopurge: true,
    dispose: (tree) => {
      for (const key of tree.keys) this.#histories.delete(key);
      this.#bytes -= tree.bytes;
    },
  });
  #room: CacheRoom | undefined;
  #bytes = 0;

  get bytes(): number {
    return this.#bytes;
  }

  useRoom(room: CacheRoom): void {
    this.#room = room;
    room.onShrink(() => this.#trim());
  }

  get(tenant: string, key: string): CachedHistory | undefined {
    const history = this.#histories.get(key);
    return history?.tree.tenant === tenant && this.#trees.get(history.tree) ? history : undefined;
  }

  add(tenant: string, key: string, version: HistoryVersion, loaded: LoadedItems): void {
    this.evict(key);
    if (costOf(loaded.size) > (this.#room?.bytes ?? 0)) return;

    const tree = { tenant, conversation: version.conversation, keys: new Set<string>(), bytes: 0 };
    this.#trees.set(tree, tree);
    this.#put(key, { tree, version, length: 0, size: emptySize() }, undefined, loaded);
  }

  /** Caches a history that continues `parent`, unless that has been evicted. */
  extend(parent: CachedHistory, key: string, version: HistoryVersion, added: LoadedItems): void {
    const { tree, length, size } = parent;
    // Another request may have loaded the longer history meanwhile.
    const loaded = this.#histories.get(key);
    if (!this.#trees.has(tree) || (loaded && loaded !== parent)) return;
    if (tree.bytes + costOf(added.size) > (this.#room?.bytes ?? 0)) this.#trees.delete(tree);
    else this.#put(key, { tree, version, length, size }, parent, added);
  }

  evict(key: string): void {
    const history = this.#histories.get(key);
    if (history) this.#trees.delete(history.tree);
  }

  responseDeleted(id: string): void {
    this.deletions++;
    this.evict(keyOf("chain", id));
  }

  /** Evicts every history that holds items of a conversation which has lost some or all of them. */
  itemsDeleted(conversation: number): void {
    this.deletions++;
    const holders = [...this.#trees.values()].filter((tree) => tree.conversation === conversation);
    for (const tree of holders) this.#trees.delete(tree);
  }

  clear(): void {
    this.#trees.clear();
  }

  #put(
    key: string,
    { tree, version, length, size }: Omit<CachedHistory, "parent" | "added">,
    parent: CachedHistory | undefined,
    added: LoadedItems,
  ): void {
    this.#histories.set(key, {
      tree,
      version,
      parent,
      added: [...added.entries],
      length: length + added.entries.length,
      size: {
        bytes: size.bytes + added.size.bytes,
        nativeBytes: size.nativeBytes + added.size.nativeBytes,
        values: size.values + added.size.values,
      },
    });
    tree.keys.add(key);
    tree.bytes += costOf(added.size);
    this.#bytes += costOf(added.size);
    this.#trim();
  }

  #trim(): void {
    while (this.#bytes > (this.#room?.bytes ?? 0) && this.#trees.size > 0) this.#trees.pop();
  }
}

function costOf(size: ItemsSize): number {
  return COPIES * memoryOf(size) + HISTORY_BYTES;
}
