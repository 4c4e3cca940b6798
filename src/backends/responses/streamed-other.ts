import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import type { ToolProgress } from "../../protocol/events.ts";
import { isCallType } from "../../protocol/item-kinds.ts";
import type { OtherWriter } from "../../turn/backend.ts";
import { dropItem } from "../../turn/detached-writers.ts";
import { type Address, StreamedItem, type Surroundings } from "./streamed-item.ts";
import type { UpstreamOther } from "./upstream-events.ts";

/** The fields that may differ between two accounts of one item. */
const UNSTABLE = new Set(["id", "call_id", "status"]);

/**
 * Sent back, these would be instructions to Callsign that it cannot follow. An upstream's own
 * compaction is not needed either, because Callsign keeps the history that it stands for.
 */
const RESERVED_TYPES = new Set<string>(["compaction", "compaction_trigger", "item_reference"]);

/** A hosted tool's item, or any other that passes through as it is. */
export class StreamedOther extends StreamedItem {
  readonly #writer: OtherWriter;
  #account: UpstreamOther;

  constructor(item: UpstreamOther, address: Address, surroundings: Surroundings) {
    super(item.type, address, surroundings);
    this.#writer = RESERVED_TYPES.has(item.type) ? dropItem() : this.reply.openOther(item);
    this.#account = item;
  }

  /** Whether every field that both accounts have is the same. */
  saysSameAs(item: JsonObject): boolean {
    return Object.entries(this.#account)
      .filter(([field, value]) => !UNSTABLE.has(field) && value !== null)
      .every(([field, value]) => isDeepStrictEqual(value, item[field] ?? value));
  }

  relay(type: ToolProgress["type"], event: JsonObject): void {
    const { obfuscation: _padding, ...fields } = event;
    this.#writer.relay({ ...fields, type });
  }

  absorb(item: UpstreamOther): void {
    if (this.isDone) {
      // A hosted tool has already run, but a client is about to run this.
      if (!isCallType(this.type) || this.saysSameAs(item)) return;
      throw this.errors.mismatch(`it streamed a ${quote(this.type)}, then gave a different one`);
    }

    this.#account = item;
    this.#writer.native.id = item.id;
    if (typeof item.call_id === "string") this.#writer.native.callId = item.call_id;
    this.#writer.close(item);
  }
}
