import type { JsonObject } from "../../base/json.ts";
import type { Item } from "../../protocol/items.ts";

/** What an upstream may need back about an item that it produced. Clients see it only sealed. */
export interface NativeState {
  /** The upstream, credential and model that produced the item. No other gets this state. */
  origin: string;
  /** The worker that produced it, and so has its context in its cache. */
  worker?: string;
  id?: string;
  callId?: string;
  /** The field in which reasoning text arrived. */
  field?: string;
  /** Fields to send back untouched, such as signatures. It is replaced, never changed. */
  opaque?: JsonObject;
  /** Callsign ran this tool itself. To the upstream, it was a function. */
  isHosted?: true;
  /** What such a tool returned, if its item has no field for that. */
  result?: string;
  /** The id of the last item of the reply that made such a call. Its result follows that item. */
  replyEnd?: string;
  /** On a list of tools: a digest of the server's address and of the filter on the list. */
  scope?: string;
  /** On an empty reasoning item: the state of other items, by their `call_id` or else their id. */
  carried?: Record<string, NativeState>;
}

/** An item of history. */
export interface Entry<Kind extends Item = Item> {
  item: Kind;
  native?: NativeState;
}

/** All that a turn builds on: the entries that were stored before it, and its request's own. */
export interface History {
  stored: Entry[];
  input: Entry[];
}
