import { type ReplyBlock, serializeBlock } from "./content.ts";

export function frameOf(event: { type: string; [field: string]: unknown }): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

/** A place in the order of a reply's blocks. */
export interface BlockSlot {
  /** The block as it starts. A slot that closes without one is skipped. */
  block?: ReplyBlock;
  /** The deltas that have not been sent, each as JSON. */
  deltas: string[];
  isClosed: boolean;
}

/**
 * Sends blocks one after another, as Messages clients need them, although the run's items may
 * overlap. The first open block streams, and those behind it wait.
 */
export class BlockQueue {
  readonly #slots: BlockSlot[] = [];
  #index = 0;
  /** The frame of a delta up to its content. Present once the first slot's block has started. */
  #deltaHead: string | undefined;

  add(block?: ReplyBlock): BlockSlot {
    const slot = { block, deltas: [], isClosed: false };
    this.#slots.push(slot);
    return slot;
  }

  /** The slot whose block has started and has not stopped, if there is one. */
  get streaming(): BlockSlot | undefined {
    return this.#deltaHead === undefined ? undefined : this.#slots[0];
  }

  /** Whether a block waits behind the first slot. */
  get hasWaitingBlock(): boolean {
    return this.#slots.some(({ block }, position) => position > 0 && block);
  }

  /** Puts a block before all the others. No block may be streaming. */
  addFirst(block: ReplyBlock): BlockSlot {
    const slot = { block, deltas: [], isClosed: false };
    this.#slots.unshift(slot);
    return slot;
  }

  /** Returns the frames that can be sent now. */
  drain(): string {
    let frames = "";
    for (let slot = this.#slots[0]; slot; slot = this.#slots[0]) {
      if (slot.block) frames += this.#framesOf(slot.block, slot);
      if (!slot.isClosed) break;
      this.#slots.shift();
    }
    return frames;
  }

  #framesOf(block: ReplyBlock, { deltas, isClosed }: BlockSlot): string {
    const index = this.#index;
    let frames = "";
    if (this.#deltaHead === undefined) {
      const start = `"type":"content_block_start","index":${index}`;
      frames = `event: content_block_start\ndata: {${start},"content_block":${serializeBlock(block)}}\n\n`;
      const type = "content_block_delta";
      // `join` makes a flat string. Concatenation would make a rope that each write has to walk.
      this.#deltaHead = [
        `event: ${type}\ndata: {"type":"${type}","index":`,
        index,
        ',"delta":',
      ].join("");
    }
    for (const delta of deltas) frames += `${this.#deltaHead}${delta}}\n\n`;
    deltas.length = 0;
    if (!isClosed) return frames;

    this.#index++;
    this.#deltaHead = undefined;
    return frames + frameOf({ type: "content_block_stop", index });
  }
}
