import type { JsonObject } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import type { PartKind } from "../../protocol/events.ts";
import { isToolProgressType } from "../../protocol/events.ts";
import { reportedFields } from "../../protocol/reported-fields.ts";
import type { ReplyEnd } from "../../turn/backend.ts";
import { type EndReason, readIncompleteReason } from "../finish-reasons.ts";
import { endsAtLimit } from "../hidden-cuts.ts";
import type { ReplyReader } from "../http/reply-decoder.ts";
import { reconcile } from "./reconcile.ts";
import { StreamedCall } from "./streamed-call.ts";
import type { StreamContext } from "./streamed-item.ts";
import { type AnyStreamedItem, complete, isCallItem, StreamedItems } from "./streamed-items.ts";
import { StreamedOther } from "./streamed-other.ts";
import { StreamedText } from "./streamed-text.ts";
import {
  itemEvent,
  type TerminalResponse,
  terminalResponse,
  type UpstreamItem,
  type UpstreamItemEvent,
} from "./upstream-events.ts";

const TERMINAL_EVENT = /^response\.(completed|done|incomplete|failed|cancelled)$/;

/**
 * Matches the events that build an item. Any other event may have fields of any shape, and is
 * ignored.
 */
const ITEM_EVENT =
  /^response\.(output_|content_part|refusal|reasoning|function_call_|custom_tool_call_)/;

const TEXT_KINDS = new Map<string, PartKind>([
  ["response.output_text", "output_text"],
  ["response.refusal", "refusal"],
  ["response.reasoning_text", "reasoning_text"],
  ["response.reasoning", "reasoning_text"],
  ["response.reasoning_summary_text", "summary_text"],
]);

/**
 * Reads a Responses upstream's reply, streamed or whole, and writes its items to a `ReplyWriter`.
 */
export class ResponseReader implements ReplyReader {
  readonly #limits: number[];
  readonly #context: StreamContext;
  readonly #items: StreamedItems;
  #isStream = false;
  #hasStrayArguments = false;
  #ending: ReplyEnd | undefined;

  /** `limits` are the limits on output tokens that the upstream was sent. */
  constructor(limits: number[], context: StreamContext) {
    this.#limits = limits;
    this.#context = context;
    this.#items = new StreamedItems(context);
  }

  get progress() {
    return this.#ending ? "closed" : "reading";
  }

  /** Whether a stream has begun, and has not yet announced an item. */
  get awaitsFirstItem(): boolean {
    return this.#isStream && this.#items.all.length === 0;
  }

  frame(frame: JsonObject): void {
    this.#isStream = true;
    const { errors } = this.#context;
    const type = String(frame.type);
    if (type === "error" || type === "response.error" || frame.error) throw errors.fromFrame(frame);

    const status = TERMINAL_EVENT.exec(type)?.[1];
    if (status) {
      this.#finish(frame.response ?? {}, status);
      return;
    }

    const isProgress = isToolProgressType(type);
    if (!isProgress && !ITEM_EVENT.test(type)) return;

    const event = errors.parse(itemEvent, frame);
    if (isProgress) {
      const item = this.#find(event, (each) => each instanceof StreamedOther);
      if (item instanceof StreamedOther) item.relay(type, frame);
    } else {
      const dot = type.lastIndexOf(".");
      this.#read(type.slice(0, dot), type.slice(dot + 1), event);
    }
  }

  whole(body: JsonObject): void {
    if (body.error) throw this.#context.errors.fromFrame(body);
    if (!body.output) throw this.#context.errors.failure("answered with no output.");
    this.#finish(body);
  }

  end(): ReplyEnd {
    if (this.#ending) return this.#ending;
    throw this.#context.errors.cutShort("ended its stream without a terminal event.");
  }

  #read(subject: string, stage: string, event: UpstreamItemEvent): void {
    // A delta at a done item's index, under another id, begins an item that was not announced.
    const fitsStage = (each: AnyStreamedItem) =>
      stage !== "delta" || !each.isDone || each.hasId(event.item_id);

    const kind = TEXT_KINDS.get(subject);
    if (kind) {
      const item = this.#textFor(event, kind, fitsStage);
      if (stage === "delta") item.append(kind, event.delta ?? "", event.logprobs);
      else item.applyPart(kind, event);
      return;
    }

    switch (subject) {
      case "response.output_item":
        if (event.item) this.#readItem(stage, event.item, event.output_index);
        break;
      case "response.function_call_arguments":
      case "response.custom_tool_call_input": {
        // A call that was never announced has no name yet. Its done event brings all of it.
        const call = this.#find(event, (each) => each instanceof StreamedCall && fitsStage(each));
        if (!(call instanceof StreamedCall)) {
          this.#hasStrayArguments = true;
        } else if (stage === "delta") {
          call.append(event.delta ?? "");
        } else if (!call.isDone || call.hasId(event.item_id)) {
          call.hadDoneEvent = true;
          call.checkName(event);
          call.applyText(event.arguments ?? event.input ?? "");
        }
        break;
      }
      case "response.content_part": {
        const item = this.#find(event, (each) => each instanceof StreamedText);
        if (!(item instanceof StreamedText)) break;
        if (stage === "added") item.nextPart("content");
        else if (event.part) item.applyPart(item.kindOf(event.part), event.part);
        break;
      }
      case "response.reasoning_summary_part":
        if (stage === "added") this.#textFor(event, "summary_text").nextPart("summary");
        break;
      case "response.output_text.annotation":
        if (event.annotation) this.#textFor(event, "output_text").annotate(event.annotation);
        break;
    }
  }

  #readItem(stage: string, item: UpstreamItem, index: number | undefined): void {
    if (stage === "added") {
      if (!this.#items.isOpen(item, index)) this.#items.open(item, index);
      return;
    }

    const isSameCall = (each: AnyStreamedItem) =>
      isCallItem(item) && each instanceof StreamedCall && each.hasCallId(item.call_id);
    const fits = (each: AnyStreamedItem) =>
      each.type === item.type && (!each.isDone || each.hasId(item.id) || isSameCall(each));

    // Some providers get ids wrong and others indexes, so a unique `call_id` is tried first.
    const sameCalls = this.#items.all.filter((each) => isSameCall(each) && !each.isDone);
    const known =
      sameCalls.length === 1 ? sameCalls[0] : this.#items.find({ index, id: item.id }, fits);
    const streamed = known ?? this.#openUnannounced(item, index);
    if (streamed instanceof StreamedCall) streamed.hadDoneEvent = true;
    complete(streamed, item);
  }

  #textFor(
    event: UpstreamItemEvent,
    kind: PartKind,
    fits = (_: AnyStreamedItem) => true,
  ): StreamedText {
    const type = kind === "output_text" || kind === "refusal" ? "message" : "reasoning";
    const item =
      this.#find(event, (each) => each.type === type && fits(each)) ??
      this.#openUnannounced({ type, id: event.item_id }, event.output_index);
    if (!(item instanceof StreamedText)) throw new TypeError(`A ${type} item must hold text`);

    if (kind === "summary_text") item.atSummary(event.summary_index);
    return item;
  }

  #find(
    event: UpstreamItemEvent,
    fits: (item: AnyStreamedItem) => boolean,
  ): AnyStreamedItem | undefined {
    return this.#items.find({ index: event.output_index, id: event.item_id }, fits);
  }

  #openUnannounced(item: UpstreamItem, index: number | undefined): AnyStreamedItem {
    this.#context.reply.repaired("item_unannounced");
    return this.#items.open(item, index);
  }

  /**
   * `eventStatus` is the status in the terminal event's type. It is absent if the reply was not
   * streamed.
   */
  #finish(body: unknown, eventStatus?: string): void {
    const { errors } = this.#context;
    const parsed = terminalResponse.safeParse(body);
    if (!parsed.success) throw errors.malformed(parsed.error);

    const response = parsed.data;
    const statuses = [eventStatus, response.status];
    if (response.error) throw errors.fromFrame({ error: response.error });
    const bad = statuses.find((status) => status && !/^(completed|done|incomplete)$/.test(status));
    if (bad) throw errors.failure(`ended its response with the status '${bad}'.`);

    const output = response.output ?? [];
    errors.checkLimit("upstream_reply_items", output.length);

    const reportsCut =
      [...statuses, output.at(-1)?.status].includes("incomplete") ||
      response.incomplete_details?.reason;
    let { reason, otherReason } = reportsCut
      ? readIncompleteReason(response.incomplete_details?.reason ?? "max_output_tokens")
      : this.#hiddenCut(response);
    const facts = { wasCut: reason !== "stop", wasStreamed: eventStatus !== undefined };
    reconcile(this.#items, output, facts, this.#context);

    const { calls } = this.#items;
    if (this.#hasStrayArguments && calls.length === 0 && reason === "stop") {
      throw errors.mismatch("it streamed the arguments of a call that it never named");
    }
    if (reason === "stop" && calls.some((call) => call.isCut)) reason = "max_output_tokens";
    for (const call of calls) call.end(reason !== "stop");

    const unfinished = this.#items.others.find((item) => !item.isDone);
    if (unfinished && reason === "stop") {
      throw errors.mismatch(`it completed without the ${quote(unfinished.type)} that it began`);
    }
    this.#ending = {
      reason,
      otherReason,
      usage: response.usage,
      serviceTier: response.service_tier,
      reported: reportedFields.parse(response),
    };
  }

  /** llama.cpp and Ollama report a reply that the token limit cut as completed. */
  #hiddenCut({ usage }: TerminalResponse): EndReason {
    if (!endsAtLimit(this.#limits, usage)) return { reason: "stop" };
    this.#context.reply.repaired("cut_unreported");
    return { reason: "max_output_tokens" };
  }
}
