/** A script in one API's words. */
export interface Reply {
  /** The SSE frames before the first delta. Only `deltas` are paced. */
  head: string[];
  deltas: string[];
  tail: string[];
  /** The answer to a client that does not stream. */
  json: string;
}

/** Stands in a reply's ids for the digits that differ in each request. */
export const SERIAL = "@".repeat(24);

export const frameOf = (data: object) => `data: ${JSON.stringify(data)}\n\n`;
