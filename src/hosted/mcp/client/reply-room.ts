import { setTimeout as pause } from "node:timers/promises";
import type { Release } from "../../../base/fair-pool.ts";
import type { MemoryAccount } from "../../../turn/memory.ts";
import type { McpSettings } from "../settings.ts";

/** Room for a reply of this length is reserved before its request is sent, so it is never dropped. */
export const SMALL_REPLY = 64 * 1024;

const POLL_MS = 50;

/**
 * The memory that the replies of all MCP servers may take in one turn.
 *
 * The first large reply reserves all that is left of `mcp.turn_bytes`, and what is not kept is given
 * back once no request is open. If replies took room piece by piece, many turns could each hold a
 * part of one and wait for the others, and all would lose their results.
 */
export class ReplyRoom {
  readonly limit: number;
  readonly #memory: MemoryAccount;
  readonly #patienceMs: number;
  #kept = 0;
  /** Reserved for large replies, and not kept yet. */
  #spare = 0;
  #reserving: Promise<void> | undefined;
  readonly #open = { listing: 0, call: 0, reading: 0 };
  #lastReading: Promise<void> = Promise.resolve();

  constructor(memory: MemoryAccount, { turn_bytes, timeout }: McpSettings) {
    this.limit = turn_bytes;
    this.#memory = memory;
    this.#patienceMs = (timeout * 1000) / 2;
  }

  /** How much more the turn may keep. Small results can make this negative. */
  get left(): number {
    return this.limit - this.#kept;
  }

  /** Reserves room for a small reply, until its request has ended. It may throw `overloaded`. */
  async admit(kind: "listing" | "call"): Promise<Release> {
    await this.#memory.reserve(SMALL_REPLY);
    this.#open[kind]++;
    return () => {
      this.#memory.release(SMALL_REPLY);
      this.#close(kind);
    };
  }

  /**
   * Waits until a large reply may be read, which is for one at a time. Meanwhile the rest of it stays
   * with its server. It may throw `overloaded`.
   */
  async beginLargeReply(): Promise<Release> {
    const previous = this.#lastReading;
    let letNext = () => {};
    this.#lastReading = new Promise((resolve) => {
      letNext = resolve;
    });
    this.#open.reading++;
    const end = () => {
      this.#close("reading");
      letNext();
    };

    try {
      await previous;
      this.#reserving ??= this.#reserveRest();
      await this.#reserving;
      return end;
    } catch (error) {
      end();
      throw error;
    }
  }

  /** Counts what the turn holds of a reply until it ends. */
  keep(bytes: number): void {
    const covered = Math.min(bytes, this.#spare);
    this.#kept += bytes;
    this.#spare -= covered;
    this.#memory.charge(bytes - covered);
  }

  forget(bytes: number): void {
    this.#kept -= bytes;
    if (this.#reserving) this.#spare += bytes;
    else this.#memory.release(bytes);
  }

  /** A call cannot be made again, so its result waits for room far longer than a listing does. */
  async #reserveRest(): Promise<void> {
    const bytes = Math.max(0, this.left);
    const deadline = performance.now() + this.#patienceMs;

    if (this.#open.listing > 0) await this.#memory.reserve(bytes);
    else {
      while (!this.#memory.tryReserve(bytes)) {
        const hasHope = this.#open.call > 0 && performance.now() < deadline;
        if (!hasHope) throw this.#memory.refuse("an MCP server's reply");
        await pause(POLL_MS);
      }
    }
    this.#spare += bytes;
  }

  #close(kind: "listing" | "call" | "reading"): void {
    this.#open[kind]--;
    if (Object.values(this.#open).some((count) => count > 0)) return;
    this.#memory.release(this.#spare);
    this.#spare = 0;
    this.#reserving = undefined;
  }
}
