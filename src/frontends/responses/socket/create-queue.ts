import type { JsonObject } from "../../../base/json.ts";
import { ApiError } from "../../../protocol/errors.ts";
import type { FrameAddress } from "./frames.ts";
import type { HeldMemory } from "./json-socket.ts";

const MAX_WAITING = 16;

/** A queued frame. It is validated only when it is run, so that refusals are sent in order too. */
export interface QueuedCreate extends FrameAddress {
  frame: JsonObject;
  bytes: number;
  held: HeldMemory;
}

/** Queues the `response.create` frames of one connection that have not begun, oldest first. */
export class CreateQueue {
  readonly #creates: QueuedCreate[] = [];
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  add(create: QueuedCreate): void {
    const total = this.#creates.reduce((sum, { bytes }) => sum + bytes, create.bytes);
    if (this.#creates.length >= MAX_WAITING || total > this.#maxBytes) {
      throw new ApiError(
        "socketQueueFull",
        `At most ${MAX_WAITING} creates, of ${this.#maxBytes} bytes in all, can wait on one ` +
          "connection. Wait for a response to end, or open another connection.",
      );
    }
    this.#creates.push(create);
  }

  has({ lane, parent }: FrameAddress): boolean {
    return this.#creates.some((each) => each.lane === lane && each.parent === parent);
  }

  next(): QueuedCreate | undefined {
    return this.#creates.shift();
  }

  takeAll(): QueuedCreate[] {
    return this.#creates.splice(0);
  }
}
