import type { SearchRequest, SearchResult } from "../protocol/vector-stores.ts";
import type { StoreState } from "./file-store.ts";

/** Searches the vector stores of one request's tenant. */
export interface FileSearch {
  /** Which of these stores exist. An id that is unknown or another tenant's is left out. */
  findStores(ids: string[]): Promise<Map<string, StoreState>>;
  /**
   * The chunks that best match any of the queries, best first and each once. They stay reserved in
   * the request's account. An unknown store is a `notFound` error, and an expired one `storeExpired`.
   */
  search(request: SearchRequest, signal: AbortSignal): Promise<SearchResult[]>;
}
