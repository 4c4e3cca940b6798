import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { JsonNesting, type JsonObject, parseJson, parseJsonObject } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import type { ByteSink } from "./exchange.ts";

/** Reads the frames of one reply for a protocol. An error that it throws ends the exchange. */
export interface ReplyReader {
  /** Reads one event of a stream. */
  frame(frame: JsonObject): void;
  /**
   * Sees each event's text before it is parsed. Returns true if it has handled the event itself.
   */
  tryRawFrame?(text: string): boolean;
  /** Called when the stream ends with `[DONE]`. */
  done?(): void;
  /** Reads the body of a reply that was not streamed. */
  whole(body: JsonObject): void;
  /** "finished" once the model is known to have ended, "closed" once nothing more can follow. */
  readonly progress: "reading" | "finished" | "closed";
  /**
   * Whether each frame may repeat all earlier ones. If so, the limit on a reply's total bytes is
   * not applied.
   */
  readonly isCumulative?: boolean;
}

/**
 * Turns an upstream's bytes into frames, within the limits. It tells SSE from JSON by the first
 * character, because engines answer in either whatever was asked, and mislabel both.
 */
export class ReplyDecoder implements ByteSink {
  readonly #reader: ReplyReader;
  readonly #limits: Limits;
  readonly #errors: UpstreamErrors;
  readonly #text = new StringDecoder("utf8");
  readonly #events;
  #format: "sse" | "json" | undefined;
  #json = "";
  /** The lines so far of a JSON body that stands between the events. */
  #strayBody: { text: string; nesting: JsonNesting } | undefined;
  #bytes = 0;
  #sawFrame = false;
  #sawDone = false;

  constructor(reader: ReplyReader, limits: Limits, errors: UpstreamErrors) {
    this.#reader = reader;
    this.#limits = limits;
    this.#errors = errors;
    this.#events = createParser({
      maxBufferSize: limits.upstream_frame_bytes,
      onEvent: (event) => this.#onEvent(event),
      onError: (error) => {
        if (error.type === "max-buffer-size-exceeded") {
          errors.checkLimit("upstream_frame_bytes", Number.POSITIVE_INFINITY);
        }
        if (error.line) this.#onStrayLine(error.line);
      },
    });
  }

  get isWhole(): boolean {
    return this.#reader.progress !== "reading";
  }

  get isDone(): boolean {
    return this.#sawDone || this.#reader.progress === "closed";
  }

  write(chunk: Buffer): void {
    this.#bytes += chunk.length;
    if (!this.#reader.isCumulative) this.#errors.checkLimit("upstream_reply_bytes", this.#bytes);

    let text = this.#text.write(chunk);
    if (!this.#format) {
      text = text.trimStart();
      if (text === "") return;
      this.#format = text.startsWith("{") ? "json" : "sse";
    }

    if (this.#format === "sse") {
      this.#events.feed(text);
    } else {
      this.#json += text;
      this.#errors.checkLimit("upstream_frame_bytes", this.#bytes);
    }
  }

  end(): void {
    // Some engines leave out the blank line after their last event.
    if (this.#format === "sse") this.#events.feed("\n\n");
    if (this.#format === "json") this.#reader.whole(this.#parse(this.#json));
    else if (!this.#sawFrame) {
      throw this.#errors.failure("answered with neither events nor JSON. Check its URL.");
    }
  }

  /**
   * Engines that fail in mid-stream sometimes write a bare error body, or an `error:` line. Google
   * spreads its body over several lines, all indented but the first and the last.
   */
  #onStrayLine(line: string): void {
    const text = line.replace(/^error:\s*/, "");
    const start = this.#strayBody ? text : text.trimStart();
    if (/^\[?\{/.test(start)) this.#strayBody = { text: "", nesting: new JsonNesting() };
    const stray = this.#strayBody;
    if (!stray) return;

    stray.text += text;
    this.#errors.checkLimit("upstream_frame_bytes", stray.text.length);
    if (!stray.nesting.feed(text).closed) return;

    this.#strayBody = undefined;
    const body = parseJson(stray.text);
    if (body) throw this.#errors.fromFrame(body);
  }

  #onEvent({ event, data }: EventSourceMessage): void {
    if (this.isDone || data === "") return;
    this.#errors.checkLimit("upstream_frame_bytes", data.length);

    this.#sawFrame = true;
    if (data.startsWith("[DONE]")) {
      this.#sawDone = true;
      this.#reader.done?.();
    } else if (event === "error") throw this.#errors.fromFrame(parseJsonObject(data) ?? data);
    else if (event !== "ping" && !this.#reader.tryRawFrame?.(data))
      this.#reader.frame(this.#parse(data));
  }

  #parse(text: string): JsonObject {
    // A reply may echo a request's tools some levels deeper than the request had them.
    const maxDepth = 2 * this.#limits.json_depth;
    if (text.length > 2 * maxDepth && new JsonNesting().feed(text).deepest > maxDepth) {
      throw this.#errors.failure("sent JSON that nests more than twice limits.json_depth.");
    }

    const object = parseJsonObject(text);
    if (object) return object;
    throw this.#errors.failure(`sent something that is not whole JSON: ${quote(text)}`);
  }
}
