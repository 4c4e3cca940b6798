import { JsonNesting } from "../../base/json.ts";
import { asLongJson } from "../../base/long-json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { ApiError, quote } from "../../protocol/errors.ts";
import { isCompaction } from "../../protocol/items.ts";
import { isRunning } from "../../protocol/response.ts";
import type { Entry } from "../../turn/history/entry.ts";
import type { FinishedTurn } from "../../turn/store.ts";
import type { RevisionChange } from "../conversations.ts";
import { emptySize, type ItemReader, type LoadedItems } from "../items/item-reader.ts";
import { loadWithin } from "../items/read-items.ts";
import { joinsConversation } from "../responses/responses.ts";
import {
  type CachedHistory,
  entriesOf,
  HistoryCache,
  type HistoryKind,
  keyOf,
  memoryOf,
} from "./history-cache.ts";
import { listedIn, STATEMENTS } from "./statements.ts";

/** Loads chains and conversations through a cache, and adds to the cache what is committed. */
export class Histories {
  readonly cache = new HistoryCache();
  /** The loads from the database that are in progress. These promises never reject. */
  readonly #loading = new Map<string, Promise<unknown>>();

  /** Returns undefined if the tenant has no such response or conversation. */
  async load(
    reader: ItemReader,
    kind: HistoryKind,
    id: string,
    maxBytes: number,
  ): Promise<Entry[] | undefined> {
    const { tenant } = reader;
    const key = keyOf(kind, id);
    // Follow-ups that come together share one copy of their history.
    const loadKey = JSON.stringify([tenant, key]);
    if (this.#loading.has(loadKey)) await this.#loading.get(loadKey);

    const cached = this.cache.get(tenant, key);
    if (cached) {
      const { conversation, revision, imports } = cached.version;
      const [current] = await reader.query((scope) =>
        STATEMENTS[kind].readVersion(scope, { tenant, id, conversation }),
      );
      if (current?.revision === revision && current.imports === imports) {
        reader.limit.check(cached.size, maxBytes);
        // The request counts the entries too, since it keeps them even if the cache does not.
        reader.reservation.take(memoryOf(cached.size));
        reader.limit.add(cached.size);
        return entriesOf(cached);
      }
      this.cache.evict(key);
    }

    const loading = this.#loadStored(reader, kind, id, maxBytes);
    this.#loading.set(loadKey, Promise.allSettled([loading]));
    return loading.finally(() => this.#loading.delete(loadKey));
  }

  /** Notes a committed turn. `revision` is how the commit has changed its conversation's. */
  async turnCommitted(
    tenant: string,
    turn: FinishedTurn,
    revision?: RevisionChange,
  ): Promise<void> {
    const { id, previous_response_id, conversation } = turn.response;
    if (conversation && revision !== undefined) {
      const added = joinsConversation(turn.response) ? [...turn.input, ...turn.output] : [];
      return this.itemsAppended(tenant, conversation.id, added, revision);
    }
    // Most responses are never continued, so a chain is cached only once it has been loaded.
    if (!previous_response_id || !joinsConversation(turn.response)) return;

    const parent = this.cache.get(tenant, keyOf("chain", previous_response_id));
    if (parent?.length !== turn.stored.length) return;
    await this.#extend(parent, keyOf("chain", id), [...turn.input, ...turn.output]);
  }

  async itemsAppended(
    tenant: string,
    id: string,
    added: Entry[],
    revision: RevisionChange,
  ): Promise<void> {
    const key = keyOf("conversation", id);
    const parent = this.cache.get(tenant, key);
    if (parent?.version.revision !== revision.from) return;
    await this.#extend(parent, key, added, { ...parent.version, revision: revision.to });
  }

  async #extend(parent: CachedHistory, key: string, added: Entry[], version = parent.version) {
    // After a compaction the history is a shorter one, which the next turn loads.
    if (added.some(({ item }) => isCompaction(item))) return;
    this.cache.extend(parent, key, version, await measure(added));
  }

  async #loadStored(reader: ItemReader, kind: HistoryKind, id: string, maxBytes: number) {
    const { tenant } = reader;
    const { deletions } = this.cache;
    const rows = await reader.query((scope) => STATEMENTS[kind].list(scope, { tenant, id }));
    if (!rows[0]) return undefined;

    const { status, conversation, revision, imports } = rows[0];
    if (status !== null && isRunning(status)) {
      throw new ApiError(
        "invalidValue",
        `Response ${quote(id)} is still running. Wait until it has ended, or cancel it.`,
        { param: "previous_response_id" },
      );
    }

    await reader.pause();
    const loaded = await loadWithin(reader, listedIn(rows), maxBytes);
    if (deletions === this.cache.deletions) {
      this.cache.add(tenant, keyOf(kind, id), { conversation, revision, imports }, loaded);
    }
    return loaded.entries;
  }
}

/** Gives entries the size that a load from the database would find. */
async function measure(entries: Entry[]): Promise<LoadedItems> {
  const size = emptySize();
  const slicer = new TimeSlicer();

  async function bytesOf(value: object): Promise<number> {
    const nesting = new JsonNesting();
    let bytes = 0;
    for (const piece of asLongJson(value)?.pieces() ?? [JSON.stringify(value)]) {
      if (slicer.isExhausted) await slicer.yield();
      bytes += Buffer.byteLength(piece);
      nesting.feed(piece);
    }
    size.values += nesting.values;
    return bytes;
  }

  for (const { item, native } of entries) {
    size.bytes += await bytesOf(item);
    if (native) size.nativeBytes += await bytesOf(native);
  }
  return { entries, size };
}
