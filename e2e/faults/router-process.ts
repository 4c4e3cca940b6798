import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync, readdirSync, writeSync } from "node:fs";
import { Agent } from "node:http";
import { createInterface } from "node:readline";
import { COMMAND } from "../../test/support/project.ts";
import { eventually } from "./waiting.ts";

const NODE_FLAGS = [
  "--max-old-space-size=512",
  "--expose-gc",
  "--import",
  new URL("memory-probe.mjs", import.meta.url).href,
];
const KEPT_LINES = 20;

/**
 * One life of the built command. Its configuration file is a pipe, so it loads its code while its
 * forerunner still serves, and touches no database until it is told to begin.
 */
export class RouterProcess {
  agent = new Agent({ keepAlive: true });
  /** WebSockets that are open and have no turn. */
  idleSockets = new Set();
  origin;
  wasKilled = false;
  #child;
  #closed;
  #pipe;
  #lines = [];
  #memory;

  constructor(pipe, { crashed, complained }) {
    this.#pipe = pipe;
    execFileSync("mkfifo", [pipe]);
    this.#child = spawn(process.execPath, [...NODE_FLAGS, COMMAND, "serve", "--config", pipe], {
      env: { PATH: process.env.PATH },
      stdio: ["ignore", "pipe", "pipe"],
    });

    for (const input of [this.#child.stdout, this.#child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        this.#hear(line);
        if (/internal error|Warning: /.test(line)) complained(line);
      });
    }

    const kill = () => this.#child.kill("SIGKILL");
    process.once("exit", kill);
    this.#closed = once(this.#child, "close").then(([code, signal]) => {
      process.off("exit", kill);
      if (!this.wasKilled) crashed(this.#failure(`ended by itself (${code ?? signal})`));
    });
  }

  get pid() {
    return this.#child.pid;
  }

  get isAlive() {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  async begin(settings) {
    await this.#await("read no configuration", () => this.#offer(JSON.stringify(settings)));
  }

  async ready() {
    await this.#await("never served", () => this.origin);
  }

  async kill() {
    this.wasKilled = true;
    this.#child.kill("SIGKILL");
    await this.#closed;
  }

  /** Closes the connections that clients keep for reuse. */
  hangUp() {
    this.agent.destroy();
    for (const socket of this.idleSockets) socket.terminate();
  }

  descriptors() {
    return readdirSync(`/proc/${this.pid}/fd`).length;
  }

  async memory() {
    this.#memory = undefined;
    this.#child.kill("SIGUSR2");
    await this.#await("did not report its memory", () => this.#memory);
    return this.#memory;
  }

  #hear(line) {
    this.#lines = [...this.#lines.slice(1 - KEPT_LINES), line];
    this.origin ??= /serving (\S+)\/v1$/.exec(line)?.[1];
    if (line.startsWith("memory ")) this.#memory = JSON.parse(line.slice("memory ".length));
  }

  /** False while nothing has the pipe open for reading. */
  #offer(text) {
    try {
      const pipe = openSync(this.#pipe, constants.O_WRONLY | constants.O_NONBLOCK);
      writeSync(pipe, text);
      closeSync(pipe);
      return true;
    } catch (error) {
      if (error.code === "ENXIO") return false;
      throw error;
    }
  }

  async #await(problem, condition) {
    const hasCome = await eventually(() => this.wasKilled || condition());
    if (!hasCome || this.wasKilled) throw this.#failure(problem);
  }

  #failure(problem) {
    return new Error(`The router ${problem}. Its last output:\n${this.#lines.join("\n")}`);
  }
}
