import type { JsonObject } from "../../../base/json.ts";
import { ApiError } from "../../../protocol/errors.ts";
import type { Address } from "./frames.ts";

const MAX_WAITING = 16;

/** It is validated only when its turn comes, so that its refusal keeps its place in the order. */
interface Create extends Address {
  frame: JsonObject;
  bytes: number;
}

/** The creates of one connection that have not begun, oldest first. */
export class WaitingCreates {
  readonly #creates: Create[] = [];
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  add(create: Create): void {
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

  has({ lane, parent }: Address): boolean {
    return this.#creates.some((each) => each.lane === lane && each.parent === parent);
  }

  next(): Create | undefined {
    return this.#creates.shift();
  }

  takeAll(): Create[] {
    return this.#creates.splice(0);
  }
}
