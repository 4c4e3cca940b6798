import type { Readable, Writable } from "node:stream";
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";

/** MCP's stdio transport over a running process. Closing it leaves the process to another. */
export class LineTransport implements Transport {
  onclose?: Transport["onclose"];
  onmessage?: Transport["onmessage"];
  readonly #lines: Readable;
  readonly #input: Writable;
  #isClosed = false;

  /** Each chunk of `lines` is one whole line of the process's output. */
  constructor(lines: Readable, input: Writable) {
    this.#lines = lines;
    this.#input = input;
  }

  async start(): Promise<void> {
    if (this.#lines.readableEnded) throw new Error("its process has ended");
    // A process may exit while its last reply still waits for room, so the reader ends the session.
    this.#lines.on("data", this.#read).on("end", this.close);
    this.#input.on("error", this.close);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#input.write(serializeMessage(message));
  }

  readonly close = async (): Promise<void> => {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#lines.off("data", this.#read).off("end", this.close);
    this.#input.off("error", this.close);
    this.onclose?.();
  };

  readonly #read = (line: Buffer): void => {
    try {
      this.onmessage?.(deserializeMessage(line.toString()));
    } catch {
      // Many servers print a banner or their log among their messages.
    }
  };
}
