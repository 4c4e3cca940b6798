import type OpenAI from "openai";
import { toFile } from "openai";

/** The weights of each way to search. The last is the default. */
export const RANKINGS = {
  Keywords: { hybrid_search: { embedding_weight: 0, text_weight: 1 } },
  Vectors: { hybrid_search: { embedding_weight: 1, text_weight: 0 } },
  Both: undefined,
};

export const chunksOf = (max_chunk_size_tokens: number, chunk_overlap_tokens: number) => ({
  type: "static",
  static: { max_chunk_size_tokens, chunk_overlap_tokens },
});

/** Uploads texts, adds them to a store, and waits until all of them can be searched. */
export async function addTexts(client: OpenAI, store: string, texts, chunking_strategy) {
  const file_ids = [];
  for (const { name, text } of texts) {
    const file = await toFile(Buffer.from(text), name);
    file_ids.push((await client.files.create({ file, purpose: "assistants" })).id);
  }

  const batch = await client.vectorStores.fileBatches.createAndPoll(store, {
    file_ids,
    chunking_strategy,
  });
  if (batch.file_counts.completed !== file_ids.length) {
    const { data } = await client.vectorStores.files.list(store, { filter: "failed" });
    throw new Error(`A file was not ingested: ${JSON.stringify(data[0]?.last_error)}`);
  }
}

/** The five best chunks. */
export async function search(client: OpenAI, store: string, query: string, ranking_options) {
  const { data } = await client.vectorStores.search(store, {
    query,
    ranking_options,
    max_num_results: 5,
  });
  return data.map(({ filename, content }) => ({ filename, text: content[0].text }));
}
