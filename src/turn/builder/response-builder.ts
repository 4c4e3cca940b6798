import { programOf } from "../../protocol/call-attributes.ts";
import type { ApiError } from "../../protocol/errors.ts";
import type { ResponseEvent, StreamEvent } from "../../protocol/events.ts";
import { MAX_ID_LENGTH, mintId, mintItemId } from "../../protocol/ids.ts";
import { isProgramItem, needsCallId } from "../../protocol/item-kinds.ts";
import { clientId, isCall } from "../../protocol/items.ts";
import { type ResponseObject, type Usage, unixTime } from "../../protocol/response.ts";
import type {
  CallStart,
  CallWriter,
  OtherFields,
  OtherWriter,
  ReplyEnd,
  TextStart,
  TextWriter,
} from "../backend.ts";
import type { Entry, NativeState } from "../history/entry.ts";
import { CallDraft } from "./call-draft.ts";
import type { ItemDraft, ItemSlot, ResponseOutcome } from "./draft.ts";
import { itemEvent } from "./draft.ts";
import { failureOf, openingEvents, terminalEvents } from "./lifecycle.ts";
import { OtherDraft, type PublicIds } from "./other-draft.ts";
import { type ReasoningOptions, TextDraft } from "./text-draft.ts";

interface BuilderOptions {
  /** The response as it begins. */
  response: ResponseObject;
  reasoning: ReasoningOptions;
  /** Whether an item of the history already has this id. */
  isTaken(id: string): boolean;
  /** Hears of every event once it is out, whether or not there is a client to send it to. */
  count(event: ResponseEvent): void;
  /** Absent when the client wants only the finished response. */
  send?(event: StreamEvent, native: NativeState | undefined): void;
}

/** The upstream and the worker that an attempt's output comes from. */
export interface OutputSource {
  /** Marks the private state of each item as this upstream's. */
  origin: string;
  worker?: string;
  /** Whether the upstream's own call ids must be sealed for clients that replay their history. */
  carriesCallIds: boolean;
}

export interface SettledResponse {
  response: ResponseObject;
  output: Entry[];
  /** The events that end the stream. They are announced once the turn has been stored. */
  closing: ResponseEvent[];
}

/**
 * The only producer of public events, ids and response objects: a state machine without I/O.
 * The stream, the JSON reply and the stored turn all come from its drafts, so they cannot differ.
 *
 * A response is begun, written to, settled (`finish`, `fail` or `cancel`), and, once the caller
 * has stored it, announced.
 */
export class ResponseBuilder {
  readonly #options: BuilderOptions;
  readonly #callIds = new Map<string, string>();
  /** The drafts whose state an empty reasoning item carries already. */
  readonly #carried = new Set<ItemDraft>();
  #response: ResponseObject;
  #source: OutputSource = { origin: "", carriesCallIds: false };
  #drafts: ItemDraft[] = [];
  #keptCount = 0;
  #sequence = 0;
  #hasBegun = false;

  constructor(options: BuilderOptions) {
    this.#options = options;
    this.#response = options.response;
  }

  get response(): ResponseObject {
    return this.#response;
  }

  get hasBegun(): boolean {
    return this.#hasBegun;
  }

  begin(): void {
    if (this.#hasBegun) return;
    this.#hasBegun = true;
    for (const event of openingEvents(this.#response)) this.#emit(event);
  }

  keepAlive(): void {
    this.#emit({ type: "keepalive" });
  }

  openText(start: TextStart): TextWriter {
    return this.#open((slot) => new TextDraft(slot, start, this.#options.reasoning));
  }

  openCall(start: CallStart): CallWriter {
    return this.#open((slot) => new CallDraft(slot, start));
  }

  openOther(fields: OtherFields): OtherWriter {
    return this.#open((slot) => new OtherDraft(slot, fields, this.#publicIds(fields)));
  }

  /** The output so far. */
  entries(): Entry[] {
    return this.#drafts.map((draft) => ({ item: draft.snapshot(), native: draft.native }));
  }

  /** False once the client has seen some output. */
  get canRetry(): boolean {
    return !this.#options.send || this.#drafts.length === this.#keptCount;
  }

  /** Begins an attempt, and drops the output of the one before. */
  startAttempt(source: OutputSource): void {
    this.#source = source;
    this.#drafts = this.#drafts.slice(0, this.#keptCount);
  }

  /** Keeps the output so far, which later attempts will no longer drop. */
  keepOutput(): void {
    this.#keptCount = this.#drafts.length;
  }

  /** The output of the latest attempt. */
  attemptOutput(): Entry[] {
    return this.entries().slice(this.#keptCount);
  }

  /**
   * Keeps the text of a reply that was rejected after the client had seen it. Its signatures and
   * ids are dropped, because an upstream takes those back only with the rest of that reply.
   */
  keepRejectedText(): void {
    for (const draft of this.#drafts.slice(this.#keptCount)) {
      if (draft instanceof TextDraft) draft.close();
      Object.assign(draft.native, { id: undefined, opaque: undefined });
    }
    this.keepOutput();
  }

  /**
   * Seals the results of the latest hosted calls into an empty reasoning item, for a client that
   * replays a response which is not stored. Returns the state that it has sealed.
   */
  carryResults(): NativeState[] {
    const drafts = this.#drafts.filter((draft) => {
      const { isHosted, result, media } = draft.native;
      return isHosted && (result !== undefined || media) && !this.#carried.has(draft);
    });
    if (drafts.length === 0) return [];

    for (const draft of drafts) this.#carried.add(draft);
    const carrier = this.openText({ type: "reasoning" });
    carrier.native.carried = Object.fromEntries(
      drafts.map((draft) => [draft.snapshot().id, draft.native]),
    );
    carrier.close();
    this.keepOutput();
    return drafts.map(({ native }) => native);
  }

  finish({ reason, otherReason, usage, serviceTier, reported }: ReplyEnd): SettledResponse {
    const isComplete = reason === "stop";
    const isWhole = isComplete || reason === "steered";
    this.begin();
    if (isWhole) this.#carryState();

    return this.#settle(isWhole ? "finished" : "cut", {
      status: isComplete ? "completed" : "incomplete",
      completed_at: isComplete ? unixTime() : null,
      incomplete_details: isComplete ? null : { reason: otherReason ?? reason },
      usage: usage ?? null,
      service_tier: serviceTier ?? this.#response.service_tier,
      ...reported,
      access_programs: reported?.access_programs ?? null,
    });
  }

  /** Fails the response. This may follow `finish`, if the finished turn could not be stored. */
  fail(error: ApiError, used?: Usage): SettledResponse {
    const usage = this.#response.usage ?? used ?? null;
    return this.#settle("failed", { ...failureOf(error), usage }, error);
  }

  cancel(): SettledResponse {
    return this.#settle("failed", { status: "cancelled" });
  }

  /** Sends the closing events of a settled response. */
  announce({ closing }: SettledResponse): void {
    for (const event of closing) this.#emit(event);
  }

  #closingEvents(error: ApiError | undefined): ResponseEvent[] {
    const response = this.#response;
    if (!this.#options.send || response.status === "cancelled") return [];
    const held = error ? [] : this.#drafts.flatMap((draft) => draft.heldEvents());
    return [...held, ...terminalEvents(response, error)];
  }

  #open<Opened extends ItemDraft>(create: (slot: ItemSlot) => Opened): Opened {
    this.begin();
    this.#drafts.at(-1)?.followed();

    const slot = {
      index: this.#drafts.length,
      native: { origin: this.#source.origin, worker: this.#source.worker },
      emit: this.#emit,
    };
    const draft = create(slot);
    this.#drafts.push(draft);
    this.#emit(itemEvent(slot, "added", draft.snapshot()));
    return draft;
  }

  /**
   * A client that replays its history keeps only the state that is sealed in reasoning items. So a
   * call's signature, and any state that arrived after its item was done, is sealed into an empty
   * reasoning item at the end.
   */
  #carryState(): void {
    const carried: Record<string, NativeState> = {};
    for (const draft of this.#drafts) {
      const { native } = draft;
      if (draft instanceof TextDraft) {
        if (draft.hasUnsealedState) carried[draft.snapshot().id] = native;
      } else if ((native.opaque || native.callId) && !this.#carried.has(draft)) {
        const item = draft.snapshot();
        // A program that waits for a call knows it by the upstream's id.
        const isNeeded = native.opaque || this.#source.carriesCallIds || programOf(item);
        if (isNeeded && isCall(item)) carried[item.call_id] = native;
        else if (native.opaque) carried[item.id] = native;
      }
    }
    if (Object.keys(carried).length > 0)
      this.openText({ type: "reasoning" }).native.carried = carried;
  }

  #settle(
    outcome: ResponseOutcome,
    changes: Partial<ResponseObject>,
    error?: ApiError,
  ): SettledResponse {
    for (const draft of this.#drafts) draft.settle(outcome);
    const output = this.entries();
    this.#response = { ...this.#response, ...changes, output: output.map(({ item }) => item) };
    return { response: this.#response, output, closing: this.#closingEvents(error) };
  }

  /** A hosted item keeps its id where it can, because later items refer to it by that id. */
  #publicIds(fields: OtherFields): PublicIds {
    const given = clientId.max(MAX_ID_LENGTH).safeParse(fields.id).data;
    const isFree =
      given !== undefined &&
      !this.#options.isTaken(given) &&
      !this.#drafts.some((draft) => draft instanceof OtherDraft && draft.snapshot().id === given);
    const id = isFree ? given : mintItemId(fields.type);
    const callId = this.#publicCallId(fields);
    return callId === undefined ? { id } : { id, call_id: callId };
  }

  #publicCallId({ type, call_id: given }: OtherFields): string | undefined {
    if (typeof given !== "string") return needsCallId(type) ? mintId("call") : undefined;
    // The calls and the output of a program name it by this id, also in later responses.
    if (isProgramItem(type)) return given;

    // A hosted tool's output repeats the id of its call, and must go on matching it.
    const known = type.endsWith("_output")
      ? (this.#callIds.get(given) ?? this.#functionCallId(given))
      : undefined;
    const callId = known ?? mintId("call");
    this.#callIds.set(given, callId);
    return callId;
  }

  /** The public `call_id` of the function call that the upstream knows by this one. */
  #functionCallId(native: string): string | undefined {
    const item = this.#drafts.findLast((draft) => draft.native.callId === native)?.snapshot();
    return item && isCall(item) ? item.call_id : undefined;
  }

  readonly #emit = (event: ResponseEvent): void => {
    const native = "output_index" in event ? this.#drafts[event.output_index]?.native : undefined;
    this.#options.send?.(Object.assign(event, { sequence_number: this.#sequence++ }), native);
    this.#options.count(event);
  };
}
