import type { SearchRequest, SearchResult } from "../protocol/vector-stores.ts";
import type { ChunkScores, Corpus, TenantFileStore } from "../turn/file-store.ts";
import type { Embeddings } from "./embedder.ts";
import { passesFilter } from "./filters.ts";

const DEFAULT_RESULTS = 10;
const DEFAULT_WEIGHTS = { embedding_weight: 1, text_weight: 1 };

/** Keywords and vectors each propose this many chunks, and all of those are scored by both. */
const CANDIDATES = 100;

export interface SearchOutcome {
  results: SearchResult[];
  usedVectors: boolean;
}

/** Ranks the chunks of some stores. `embed` gives the queries' vectors, if they can be had. */
export async function searchStores(
  files: TenantFileStore,
  request: SearchRequest,
  signal: AbortSignal,
  embed: (queries: string[]) => Promise<Embeddings | undefined> | undefined,
): Promise<SearchOutcome> {
  const { filters, max_num_results = DEFAULT_RESULTS, ranking_options } = request;
  const { score_threshold = 0, hybrid_search: weights = DEFAULT_WEIGHTS } = ranking_options ?? {};
  const vectorShare = weights.embedding_weight / (weights.embedding_weight + weights.text_weight);

  const corpus = await files.openCorpus(
    [...new Set(request.storeIds)],
    filters && ((attributes) => passesFilter(filters, attributes)),
    signal,
  );
  const queries = corpus.isEmpty ? [] : [...new Set(request.queries)].filter((each) => each.trim());
  const embedded = queries.length > 0 && vectorShare > 0 ? await embed(queries) : undefined;

  const best: ChunkScores = new Map();
  for (const [at, query] of queries.entries()) {
    const vector = embedded?.vectors[at];
    const scores =
      embedded && vector
        ? await scoreByBoth(corpus, query, { model: embedded.model, vector, vectorShare })
        : await corpus.matchKeywords(query, max_num_results, []);
    for (const [chunk, score] of scores) best.set(chunk, Math.max(score, best.get(chunk) ?? 0));
  }

  const ranked = [...best]
    .filter(([, score]) => score > 0 && score >= score_threshold)
    .sort(([one, oneScore], [other, otherScore]) => otherScore - oneScore || one - other);
  const results = await corpus.load(new Map(ranked.slice(0, max_num_results)));
  return { results, usedVectors: embedded !== undefined };
}

/** A chunk's score is the weighted mean of its two. One that has no vector yet has its keywords' score. */
async function scoreByBoth(
  corpus: Corpus,
  query: string,
  { model, vector, vectorShare }: { model: number; vector: Float32Array; vectorShare: number },
): Promise<ChunkScores> {
  const nearest = await corpus.findNearest(model, vector, CANDIDATES);
  if (vectorShare === 1) return nearest;

  const matched = await corpus.matchKeywords(query, CANDIDATES, [...nearest.keys()]);
  const others = await corpus.compare(
    model,
    vector,
    [...matched.keys()].filter((chunk) => !nearest.has(chunk)),
  );
  const scores = new Map(matched);
  for (const [chunk, similarity] of [...nearest, ...others]) {
    scores.set(chunk, vectorShare * similarity + (1 - vectorShare) * (matched.get(chunk) ?? 0));
  }
  return scores;
}
