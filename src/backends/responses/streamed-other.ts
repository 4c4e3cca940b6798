import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import type { ToolProgress } from "../../protocol/events.ts";
import { isCallType } from "../../protocol/item-kinds.ts";
import type { OtherWriter } from "../../turn/backend.ts";
import { dropItem } from "../../turn/detached-writers.ts";
import { type StreamAddress, type StreamContext, StreamedItem } from "./streamed-item.ts";
import type { UpstreamOther } from "./upstream-events.ts";

/** The fields that may differ between two snapshots of one item. */
const UNSTABLE = new Set(["id", "call_id", "status"]);

/**
 * Items of these types are dropped, because a client that sent one back would be giving Callsign an
 * instruction that it cannot follow. An upstream's own compaction is not needed either, because
 * Callsign keeps the history that it stands for.
 */
const RESERVED_TYPES = new Set<string>(["compaction", "compaction_trigger", "item_reference"]);

/** A hosted tool's item, or any other that passes through as it is. */
export class StreamedOther extends StreamedItem {
  readonly #writer: OtherWriter;
  #snapshot: UpstreamOther;

  constructor(item: UpstreamOther, address: StreamAddress, context: StreamContext) {
    super(item.type, address, context);
    this.#writer = RESERVED_TYPES.has(item.type) ? dropItem() : this.reply.openOther(item);
    this.#snapshot = item;
  }

  /** Whether every field that both snapshots have is the same. */
  hasSameContent(item: JsonObject): boolean {
    return Object.entries(this.#snapshot)
      .filter(([field, value]) => !UNSTABLE.has(field) && value !== null)
      .every(([field, value]) => isDeepStrictEqual(value, item[field] ?? value));
  }

  relay(type: ToolProgress["type"], event: JsonObject): void {
    const { obfuscation: _padding, ...fields } = event;
    this.#writer.relay({ ...fields, type });
  }

  applySnapshot(item: UpstreamOther): void {
    if (this.isDone) {
      // A change to a hosted tool's item is harmless, as that tool has already run. A change to a
      // call that the client is about to run is not.
      if (!isCallType(this.type) || this.hasSameContent(item)) return;
      throw this.errors.mismatch(`it streamed a ${quote(this.type)}, then gave a different one`);
    }

    this.#snapshot = item;
    this.#writer.native.id = item.id;
    if (typeof item.call_id === "string") this.#writer.native.callId = item.call_id;
    this.#writer.close(item);
  }
}
