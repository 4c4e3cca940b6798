import { sql } from "kysely";
import type { Lookup, SearchDialect } from "../sql/search-dialect.ts";

/** The files that a search covers, with their totals. */
export interface CorpusFiles {
  seqs: number[];
  chunks: number;
  words: number;
}

/** BM25's usual constants: how soon repeats of a term stop counting, and how much length matters. */
const K1 = 1.2;
const B = 0.75;

const real = (value: number) => sql`cast(${value} as double precision)`;

/**
 * The statement that ranks chunks by BM25. The databases' own rankings do not serve: FTS5 weighs a term
 * by all tenants' data, and PostgreSQL does not weigh it by its rarity at all.
 *
 * A chunk's `share` is its BM25 score over that of a chunk of average length that has each term once.
 * A term that no chunk has weighs as one that a single chunk has.
 */
export function rankByKeywords(
  search: SearchDialect,
  files: CorpusFiles,
  terms: { count: number; lookups: Lookup[] },
  { count, also }: { count: number; also: number[] },
) {
  const { chunks } = files;
  const averageWords = Math.max(files.words / chunks, 1);
  const rarity = (found: unknown) =>
    sql`ln(1 + (${real(chunks)} - ${found} + 0.5) / (${found} + 0.5))`;
  const damping = sql`${real(K1 * (1 - B))} + ${real((K1 * B) / averageWords)} * words`;

  return sql<{ chunk: number; share: number }>`
    with hits as materialized (
      select term, frequency, chunk, words from (${search.postings(terms.lookups)}) as postings
      where ${search.isAmong("store_file", files.seqs)}
    ), weights as materialized (
      select term, ${rarity(sql`count(*)`)} as weight from hits group by term
    ), scores as materialized (
      select chunk, sum(weight * frequency * ${real(K1 + 1)} / (frequency + ${damping})) as score
      from hits cross join weights where hits.term = weights.term group by chunk
    ), best as (
      select chunk, score from scores order by score desc, chunk limit ${sql.lit(count)}
    )
    select chunk, score / (
      select sum(weight) + (${real(terms.count)} - count(*)) * ${rarity(real(1))} from weights
    ) as share
    from (
      select * from best union select * from scores where ${search.isAmong("chunk", also)}
    ) as chosen`;
}
