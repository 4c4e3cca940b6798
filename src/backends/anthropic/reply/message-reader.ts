import type * as z from "zod";
import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { addUsage, type Usage } from "../../../protocol/response.ts";
import type { ModelCall, ReplyEnd, ReplyWriter } from "../../../turn/backend.ts";
import { invalidReply } from "../../../turn/invalid-reply.ts";
import type { UpstreamErrors } from "../../failures/upstream-errors.ts";
import { type EndReason, readIncompleteReason } from "../../finish-reasons.ts";
import type { ReplyReader } from "../../http/reply-decoder.ts";
import type { Profile } from "../../profile.ts";
import { namesOf } from "../request/tools.ts";
import { BlockReader } from "./block-reader.ts";
import { eventSchema, type MessageFields, messageSchema, usageSchema } from "./events.ts";

const FINISHED = ["end_turn", "tool_use", "stop_sequence"];

/** The fields of a message that the run reads or replaces. The others reach a Messages client. */
const OWN_FIELDS = ["id", "type", "role", "model", "content", "usage", "stop_sequence"];

interface MessageReaderOptions {
  reply: ReplyWriter;
  errors: UpstreamErrors;
  profile: Profile;
}

/** A turn that the upstream has paused, as it does when its own tools have run for long. */
export interface PausedTurn {
  /** All the turn's blocks so far, as they came. */
  content: JsonObject[];
  outputTokens: number;
  /** The id of the container in which the turn's code runs. */
  container: unknown;
}

/** Reads one turn of the Messages API, streamed or whole. A paused turn takes several messages. */
export class MessageReader implements ReplyReader {
  progress: ReplyReader["progress"] = "reading";
  readonly #call: ModelCall;
  readonly #errors: UpstreamErrors;
  readonly #blocks: BlockReader;
  readonly #isNativeClient: boolean;
  /** The fields and the counts of the latest message. */
  #fields: MessageFields = {};
  #counts: JsonObject = {};
  #hasStarted = false;
  #usage: Usage | undefined;

  constructor(call: ModelCall, { reply, errors, profile }: MessageReaderOptions) {
    this.#call = call;
    this.#errors = errors;
    this.#isNativeClient = profile.native_blocks && call.request.messagesFields !== undefined;
    const { include = [] } = call.request;
    this.#blocks = new BlockReader({
      reply,
      errors,
      include,
      names: namesOf(call),
      isNativeClient: this.#isNativeClient,
    });
  }

  frame(frame: JsonObject): void {
    const event = this.#parse(eventSchema, frame);
    switch (event.type) {
      case "content_block_delta":
        this.#blocks.add(event.index, event.delta);
        break;
      case "content_block_start":
        this.#blocks.start(event.index, event.content_block);
        break;
      case "content_block_stop":
        this.#blocks.stop(event.index, event.incomplete);
        break;
      case "message_start":
        this.#start(event.message);
        break;
      case "message_delta": {
        const { delta, usage, context_management } = event;
        this.#note({ ...delta, usage, context_management });
        break;
      }
      case "message_stop":
        this.progress = "closed";
        break;
    }
  }

  whole(body: JsonObject): void {
    this.#start(this.#parse(messageSchema, body));
  }

  /** Ends the latest message. Returns the turn so far if the upstream has paused it. */
  endMessage(): PausedTurn | undefined {
    const { stop_reason: reason, container } = this.#fields;
    if (!this.#hasStarted || !reason) throw this.#errors.unfinished();
    this.#usage = addUsage(this.#usage, usageSchema.safeParse(this.#counts).data);
    this.#blocks.endMessage(FINISHED.includes(reason) || reason === "pause_turn");

    this.#hasStarted = false;
    this.progress = "reading";
    if (reason !== "pause_turn") return undefined;
    return {
      content: this.#blocks.content,
      outputTokens: this.#usage?.output_tokens ?? 0,
      container: isJsonObject(container) ? container.id : undefined,
    };
  }

  end(): ReplyEnd {
    const reason = this.#fields.stop_reason ?? "";
    if (reason === "schema_enforcement_failed") {
      throw Object.assign(invalidReply("wrote output that did not fit its schema"), {
        usage: this.#usage,
      });
    }
    this.#blocks.endTurn();

    const lacksCall = reason === "tool_use" && !this.#blocks.hasCalls;
    const others = Object.entries(this.#fields).filter(([name]) => !OWN_FIELDS.includes(name));
    const completion = Object.fromEntries(others);
    return {
      ...this.#endReason(reason),
      usage: this.#usage,
      missingCall: lacksCall ? this.#errors.failure("reported a call, but sent none.") : undefined,
      engineFields: this.#isNativeClient ? { completion, usage: this.#counts } : undefined,
    };
  }

  #endReason(reason: string): EndReason & Pick<ReplyEnd, "stopSequence"> {
    if (!FINISHED.includes(reason)) return readIncompleteReason(reason);
    if (this.#blocks.hasIncomplete) return { reason: "other", otherReason: "incomplete_content" };
    const matched = this.#fields.stop_sequence;
    const stopSequence = this.#call.request.stopSequences?.find((each) => each === matched);
    return { reason: "stop", stopSequence };
  }

  #start({ content = [], ...fields }: Partial<z.output<typeof messageSchema>>): void {
    if (this.#hasStarted) throw this.#errors.failure("began a second message inside its first.");
    this.#hasStarted = true;
    this.#fields = {};
    this.#counts = {};
    for (const [index, block] of content.entries()) {
      this.#blocks.start(index, block);
      this.#blocks.stop(index);
    }
    this.#note(fields);
  }

  /** A later value replaces an earlier one, since every count is a total. A null replaces nothing. */
  #note(fields: MessageFields): void {
    this.#fields = { ...this.#fields, ...withoutNulls(fields) };
    this.#counts = { ...this.#counts, ...withoutNulls(fields.usage ?? {}) };
    if (fields.stop_reason) this.progress = "finished";
  }

  #parse<Schema extends z.ZodType>(schema: Schema, object: JsonObject): z.output<Schema> {
    if (object.error) throw this.#errors.fromFrame(object);
    return this.#errors.parse(schema, object);
  }
}

function withoutNulls(object: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => (value ?? null) !== null));
}
