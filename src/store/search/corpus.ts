import { type RawBuilder, sql } from "kysely";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { notFound } from "../../protocol/errors.ts";
import { unixTime } from "../../protocol/response.ts";
import { type Attributes, type SearchResult, storeExpired } from "../../protocol/vector-stores.ts";
import type { ChunkScores, Corpus, StoreState } from "../../turn/file-store.ts";
import { sizeOfValue } from "../../turn/memory.ts";
import { type FileAccess, isLive, query, write } from "../files/file-access.ts";
import { storageFailure } from "../sql/transactions.ts";
import { activateStore, isExpired, visibleStores } from "../vector-stores/stores.ts";
import { type CorpusFiles, rankByKeywords } from "./keywords.ts";
import { queryTerms } from "./terms.ts";

/** A search writes its store's `last_active_at` only if that is older than this. */
const ACTIVITY_SECONDS = 60;

/** How many files are listed at a time. One's attributes may take 9 kB. */
const LISTED_FILES = { plain: 2000, withAttributes: 200 };
const BYTES_PER_FILE = 64;

async function selectStores(access: FileAccess, ids: string[]) {
  if (ids.length === 0) return [];
  return query(access, (scope) =>
    visibleStores(scope)
      .select(["seq", "id", "last_active_at", "expires_at"])
      .where("id", "in", ids)
      .execute(),
  );
}

export async function findStores(access: FileAccess, ids: string[]): Promise<StoreState[]> {
  return (await selectStores(access, ids)).map((row) => ({
    id: row.id,
    isExpired: isExpired(row),
  }));
}

/** Returns the stores' `seq`s, or throws unless all of them can be searched. */
async function useStores(access: FileAccess, ids: string[]): Promise<number[]> {
  const stores = await selectStores(access, ids);
  const unknown = ids.find((id) => !stores.some((store) => store.id === id));
  if (unknown !== undefined) throw notFound("Vector store", unknown);

  for (const store of stores) {
    if (isExpired(store)) throw storeExpired(store.id);
    if (unixTime() - store.last_active_at < ACTIVITY_SECONDS) continue;
    await write(access, (scope) => activateStore(scope, store.id));
  }
  return stores.map(({ seq }) => seq);
}

type Scan = <Row>(statement: RawBuilder<Row>) => Promise<Row[]>;

export async function openCorpus(
  access: FileAccess,
  storeIds: string[],
  accepts: ((attributes: Attributes) => boolean) | undefined,
  signal: AbortSignal,
): Promise<Corpus> {
  const { search } = access.database;
  const scan: Scan = (statement) =>
    access.scans.run(access.tenant, () => {
      signal.throwIfAborted();
      return search.scan(statement).catch((error) => Promise.reject(storageFailure(error)));
    });
  const stores = await useStores(access, storeIds);
  const files = await listFiles(access, scan, stores, accepts);

  async function similarities(
    model: number,
    vector: Float32Array,
    among: RawBuilder<boolean>,
    count: number,
  ) {
    const rows = await scan(sql<{ chunk: number; score: number | null }>`
      select chunk, ${search.similarityTo(vector)} as score from ${search.table("chunk_vectors")}
      where ${among} and embedding_model = ${model}
      order by score desc, chunk limit ${sql.lit(count)}`);
    return new Map(rows.map(({ chunk, score }) => [chunk, Math.min(Math.max(score ?? 0, 0), 1)]));
  }

  return {
    isEmpty: files.chunks === 0,
    async matchKeywords(text, count, also) {
      const terms = queryTerms(stores, text);
      if (terms.count === 0) return new Map();
      const rows = await scan(rankByKeywords(search, files, terms, { count, also }));
      return new Map(rows.map(({ chunk, share }) => [chunk, Math.tanh(share)]));
    },
    findNearest: (model, vector, count) =>
      similarities(model, vector, search.isAmong("store_file", files.seqs), count),
    compare: async (model, vector, chunks) =>
      chunks.length === 0
        ? new Map()
        : similarities(model, vector, search.isAmong("chunk", chunks), chunks.length),
    load: (scores) => loadChunks(access, scores),
  };
}

interface ListedFile {
  seq: number;
  file: number;
  chunk_count: number;
  word_count: number;
  attributes: string;
}

/** Lists the indexed files that a search covers. One that is in several stores counts once. */
async function listFiles(
  { database, memory }: FileAccess,
  scan: Scan,
  stores: number[],
  accepts: ((attributes: Attributes) => boolean) | undefined,
): Promise<CorpusFiles> {
  const count = accepts ? LISTED_FILES.withAttributes : LISTED_FILES.plain;
  const files: CorpusFiles = { seqs: [], chunks: 0, words: 0 };
  const seen = new Set<number>();

  for (const store of stores) {
    for (let after: number | undefined = 0; after !== undefined; ) {
      const rows: ListedFile[] = await scan(sql<ListedFile>`
        select seq, file, chunk_count, word_count, ${sql.raw(accepts ? "attributes" : "''")} as attributes
        from ${database.search.table("store_files")}
        where store = ${store} and seq > ${after} and status = ${"completed"} and ${isLive("store_files")}
        order by seq limit ${sql.lit(count)}`);
      await memory?.reserve(rows.length * BYTES_PER_FILE);

      const slicer = new TimeSlicer();
      for (const { seq, file, chunk_count, word_count, attributes } of rows) {
        if (slicer.isExhausted) await slicer.yield();
        if (seen.has(file) || (accepts && !accepts(JSON.parse(attributes)))) continue;
        seen.add(file);
        files.seqs.push(seq);
        files.chunks += chunk_count;
        files.words += word_count;
      }
      after = rows[count - 1]?.seq;
    }
  }
  return files;
}

async function loadChunks(access: FileAccess, scores: ChunkScores): Promise<SearchResult[]> {
  if (scores.size === 0) return [];
  const rows = await query(access, ({ db, tenant }) =>
    db
      .selectFrom("chunks")
      .innerJoin("store_files", "store_files.seq", "chunks.store_file")
      .innerJoin("vector_stores", "vector_stores.seq", "store_files.store")
      .innerJoin("files", "files.seq", "store_files.file")
      .select(["chunks.seq", "text", "files.id", "filename", "attributes"])
      .where("chunks.seq", "in", [...scores.keys()])
      .where("chunks.tenant", "=", tenant)
      .where(isLive("store_files"))
      .where(isLive("vector_stores"))
      .execute(),
  );
  await access.memory?.reserve(sizeOfValue(rows));

  return [...scores].flatMap(([chunk, score]) => {
    const row = rows.find(({ seq }) => seq === chunk);
    if (!row) return [];
    const [filename, attributes] = [JSON.parse(row.filename), JSON.parse(row.attributes)];
    return { file_id: row.id, filename, score, attributes, text: row.text };
  });
}
