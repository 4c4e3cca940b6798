import * as z from "zod";
import type { Release } from "../../../base/fair-pool.ts";
import { JsonNesting } from "../../../base/json.ts";
import { overloaded } from "../../../protocol/errors.ts";
import type { Limits } from "../../../protocol/limits.ts";
import { sizeInMemory } from "../../../turn/memory.ts";
import { type Framing, framePieces } from "./framing.ts";
import { MCP_PACER } from "./pacing.ts";
import { type ReplyRoom, SMALL_REPLY } from "./reply-room.ts";

export interface ReplyLimits extends Pick<Limits, "json_depth" | "json_values"> {
  reply_bytes: number;
  room: ReplyRoom;
}

/** Says why a reply that has arrived was not kept. Its `cause` is set if memory was short. */
export class DroppedReply extends Error {}

const NO_MEMORY = "Callsign had no memory to spare for it";

/** The result that the SDK is handed in place of a dropped one, so that only its own request fails. */
const droppedResult = z.object({ callsignDropped: z.string() });

export function throwIfDropped(result: unknown): void {
  const reason = droppedResult.safeParse(result).data?.callsignDropped;
  if (reason === undefined) return;
  const cause = reason === NO_MEMORY ? overloaded("has no memory for an MCP reply") : undefined;
  throw new DroppedReply(reason, { cause });
}

export function overTurnLimit({ limit }: ReplyRoom): string {
  return `the turn's MCP replies are larger than mcp.turn_bytes (${limit}) allows`;
}

/**
 * Passes on a server's messages, each one whole and only if it is within the limits. The SDK would
 * parse whatever it is sent. It throws if the session cannot go on.
 */
export async function* readMessages(
  source: AsyncIterable<Uint8Array>,
  framing: Framing,
  limits: ReplyLimits,
): AsyncGenerator<Buffer> {
  let message = new ArrivingMessage(framing, limits);

  try {
    for await (const { text, endsFrame } of framePieces(source, framing)) {
      await MCP_PACER.wait();
      await message.add(text);
      if (!endsFrame) continue;

      const frame = message.finish();
      message = new ArrivingMessage(framing, limits);
      if (frame) yield frame;
    }
  } finally {
    message.release();
  }
}

/** How much of each end of a dropped message is kept, to find its id. */
const END_LENGTH = 1024;

// A response has the members `jsonrpc`, `id`, and `result` or `error`, in any order.
const ID_AT_START = /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?"id"\s*:\s*(\d+)/;
const ID_AT_END = /"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*(?:\n\w+:.*)*\s*$/;
const NO_RESPONSE = /^\s*\{\s*(?:"(?:jsonrpc|id)"\s*:[^,]+,\s*)*"(?:method|params)"/;

class ArrivingMessage {
  readonly #framing: Framing;
  readonly #limits: ReplyLimits;
  /** All of the message so far, or only its end once it is dropped. */
  #text = "";
  #bytes = 0;
  #dropped: { reason: string; start: string } | undefined;
  #endLargeReply: Release | undefined;

  constructor(framing: Framing, limits: ReplyLimits) {
    this.#framing = framing;
    this.#limits = limits;
  }

  async add(piece: string): Promise<void> {
    const { reply_bytes, room } = this.#limits;
    this.#bytes += Buffer.byteLength(piece);
    if (this.#bytes > reply_bytes)
      throw new Error(`it sent more than mcp.reply_bytes (${reply_bytes}) allows`);

    this.#text += piece;
    if (this.#dropped) this.#text = this.#text.slice(-END_LENGTH);
    else if (this.#text.length > SMALL_REPLY) {
      this.#endLargeReply ??= await room.beginLargeReply().catch(() => undefined);
      if (!this.#endLargeReply) this.#drop(NO_MEMORY);
      else if (this.#text.length > room.left) this.#drop(overTurnLimit(room));
    }
  }

  /** Returns the frame that the SDK is to read, if any. */
  finish(): Buffer | undefined {
    if (!this.#dropped) this.#checkShape();
    const frame = this.#dropped ? this.#substitute(this.#dropped) : this.#text;
    // The next large reply must wait until the session has counted what it keeps of this one.
    if (this.#endLargeReply) setImmediate(() => this.release());
    return frame === "" ? undefined : Buffer.from(frame);
  }

  release(): void {
    this.#endLargeReply?.();
    this.#endLargeReply = undefined;
  }

  #checkShape(): void {
    const { json_depth, json_values, room } = this.#limits;
    const { deepest, values } = new JsonNesting().feed(this.#framing.jsonIn(this.#text));

    if (deepest > json_depth) this.#drop(`it nests deeper than limits.json_depth (${json_depth})`);
    else if (values > json_values)
      this.#drop(`it has more values than limits.json_values (${json_values})`);
    else if (this.#endLargeReply && sizeInMemory(this.#text.length, values) > room.left)
      this.#drop(overTurnLimit(room));
  }

  #drop(reason: string): void {
    // A slice would keep the whole text in memory, and a copy does not.
    const start = Buffer.from(this.#text.slice(0, END_LENGTH)).toString();
    this.#dropped = { reason, start: this.#framing.jsonIn(start) };
    this.#text = this.#text.slice(-END_LENGTH);
    this.release();
  }

  #substitute({ reason, start }: { reason: string; start: string }): string {
    if (NO_RESPONSE.test(start)) return "";
    const id = (ID_AT_START.exec(start) ?? ID_AT_END.exec(this.#text))?.[1];
    if (id === undefined) throw new Error(`it sent a message that was dropped, because ${reason}`);

    const dropped: z.input<typeof droppedResult> = { callsignDropped: reason };
    const result = { resultType: "complete", ...dropped };
    return this.#framing.frameOf(JSON.stringify({ jsonrpc: "2.0", id: Number(id), result }));
  }
}
