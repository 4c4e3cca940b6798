import { setTimeout as pause } from "node:timers/promises";
import { eventually } from "./waiting.ts";

const PAGE_BYTES = 8192;
const FILLING_MS = 300;
const FAILURES = 10;

/** Fills the database's disk, and frees it again. */
export class Disk {
  /** Odd while it is full. */
  changes = 0;
  #database;
  #ledger;

  constructor(database, ledger) {
    this.#database = database;
    this.#ledger = ledger;
  }

  wasFullSince(changes) {
    return changes % 2 === 1 || this.changes !== changes;
  }

  /** First leaves some room, so that a write can be torn. It returns once requests have failed. */
  async fill(life, dice) {
    const failures = () => this.#ledger.countOf("requests failed by the database");
    const goal = failures() + FAILURES;
    this.changes++;
    this.#ledger.count("full disks");

    await this.#database.limitDisk(life, PAGE_BYTES * dice.below(256));
    await pause(FILLING_MS);
    if (failures() < goal) await this.#database.limitDisk(life, 0);
    const isFelt = await eventually(() => failures() >= goal);
    if (!isFelt) throw new Error("The disk is full, and no request says so.");
  }

  async free(life) {
    await this.#database.freeDisk(life);
    this.changes++;
  }
}
