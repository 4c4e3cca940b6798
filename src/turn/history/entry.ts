import type { JsonObject } from "../../base/json.ts";
import type { MediaPart } from "../../protocol/content.ts";
import type { Item } from "../../protocol/items.ts";
import type { Source } from "../citations/sources.ts";

/** An upstream's own data about an item that it produced. Clients see it only sealed. */
export interface NativeState {
  /**
   * Identifies the upstream, credential and model that produced the item. No other gets this state.
   */
  origin: string;
  /** The worker that produced the item, and so has the history up to it in its prompt cache. */
  worker?: string;
  id?: string;
  callId?: string;
  /** The field of a Chat message in which the reasoning text arrived. */
  field?: string;
  /**
   * Fields to send back unchanged, such as signatures. The object is replaced, and never mutated.
   */
  opaque?: JsonObject;
  /** Callsign ran this tool itself. To the upstream, it was a function. */
  isHosted?: true;
  /** What a hosted tool returned, if its item has no field for that. */
  result?: string;
  /** The images and files that it returned beside that. */
  media?: MediaPart[];
  /** What a search showed the model, and so what that may cite. */
  sources?: Source[];
  /** The arguments of a hosted call, which a client may replay its item without. */
  arguments?: JsonObject;
  /**
   * For a hosted call, the id of the last item of the reply that made it. In a later prompt, the
   * call's result is placed after that item.
   */
  replyEnd?: string;
  /** For a list of MCP tools, a digest of the server's address and of the request's filter. */
  scope?: string;
  /** For an empty reasoning item, the state of other items, by their `call_id` or else their id. */
  carried?: Record<string, NativeState>;
}

/** Copies into a new item the state that was gathered before it was opened. Its origin stays. */
export function adoptNative(target: NativeState, gathered: NativeState): void {
  Object.assign(target, { ...gathered, origin: target.origin });
}

/** An item of a history, with its upstream's own data. */
export interface Entry<Kind extends Item = Item> {
  item: Kind;
  native?: NativeState;
}

/** All that a turn builds on: the entries that were stored before it, and its request's own. */
export interface History {
  stored: Entry[];
  input: Entry[];
}
