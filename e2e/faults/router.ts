import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { RouterProcess } from "./router-process.ts";
import { KEYS } from "./tenants.ts";
import { eventually } from "./waiting.ts";

/** The router through all its lives. One serves, and the next stands by. */
export class Router {
  #folder;
  #settings;
  #listener;
  #lives = 0;
  #current;
  #next;
  #isStopped = false;

  constructor(folder, settings, listener) {
    this.#folder = mkdtempSync(join(folder, "router-"));
    this.#listener = listener;
    this.#settings = { port: 0, log_level: "warn", keys: KEYS, ...settings };
    this.#next = this.#spawn();
  }

  get current() {
    return this.#current;
  }

  /** The life that serves, once there is one. */
  async serving() {
    const isUp = () => this.#current?.origin && !this.#current.wasKilled;
    await eventually(() => this.#isStopped || isUp(), 20);
    if (!isUp()) throw new Error("No router is serving.");
    return this.#current;
  }

  /** Lets the next life open the database. It does not wait until that one serves. */
  async begin() {
    if (this.#isStopped) throw new Error("The router has been stopped.");
    this.#current = this.#next;
    this.#next = this.#spawn();
    await this.#current.begin(this.#settings);
  }

  async stop() {
    this.#isStopped = true;
    await Promise.all([this.#current?.kill(), this.#next.kill()]);
  }

  #spawn() {
    return new RouterProcess(join(this.#folder, `settings-${this.#lives++}`), this.#listener);
  }
}
