import { ApiError, overloaded } from "../protocol/errors.ts";
import type { MemoryAccount } from "../turn/memory.ts";

const MAX_ATTEMPTS = 8;

/** Ends one attempt at a read. It is an `ApiError`, so that it does not count as a database's fault. */
class ReadAgain extends ApiError {
  /** The room that the next attempt is to begin with. */
  readonly bytes: number;

  constructor(bytes: number) {
    super("overloaded", "The read has to be repeated.");
    this.bytes = bytes;
  }
}

/** What one read has taken from its request's account. Without an account, it has no limit. */
export class Reservation {
  readonly #memory: MemoryAccount | undefined;
  #held = 0;
  #used = 0;

  private constructor(memory: MemoryAccount | undefined) {
    this.#memory = memory;
  }

  /**
   * Runs a read, and runs it again if it had to stop for lack of room. The wait for room comes
   * between two attempts, when the read holds neither a connection nor data. What the last attempt
   * took stays with the request.
   */
  static async run<Result>(
    memory: MemoryAccount | undefined,
    read: (reservation: Reservation) => Promise<Result>,
  ): Promise<Result> {
    const reservation = new Reservation(memory);

    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      let needed: number;
      try {
        const result = await read(reservation);
        reservation.#keep(reservation.#used);
        return result;
      } catch (error) {
        reservation.#keep(0);
        if (!(error instanceof ReadAgain)) throw error;
        needed = error.bytes;
      }
      await memory?.reserve(needed);
      reservation.#held = needed;
    }
    reservation.#keep(0);
    throw overloaded("could not read the stored data in one piece");
  }

  /** Takes the bytes if there is room now, and otherwise has the read start again. */
  take(bytes: number): void {
    if (!this.tryTake(bytes)) throw new ReadAgain(this.#used + bytes);
  }

  tryTake(bytes: number): boolean {
    const lacking = this.#used + bytes - this.#held;
    if (lacking > 0) {
      if (this.#memory && !this.#memory.tryReserve(lacking)) return false;
      this.#held += lacking;
    }
    this.#used += bytes;
    return true;
  }

  /** Waits briefly for room, and so must not be called in a transaction. */
  async waitFor(bytes: number): Promise<void> {
    if (this.tryTake(bytes)) return;
    await this.#memory?.reserve(this.#used + bytes - this.#held);
    this.#used += bytes;
    this.#held = this.#used;
  }

  checkHeap(): void {
    this.#memory?.checkHeap();
  }

  /** Has the read start again, because a row has changed between two of its statements. */
  restart(): never {
    throw new ReadAgain(0);
  }

  #keep(bytes: number): void {
    if (this.#held > bytes) this.#memory?.release(this.#held - bytes);
    this.#held = this.#used = bytes;
  }
}
