import { isDeepStrictEqual } from "node:util";
import { type JsonObject, parseJsonObject } from "../../base/json.ts";
import type { CallAttributes } from "../../protocol/call-attributes.ts";
import { quote } from "../../protocol/errors.ts";
import type { CallWriter } from "../../turn/backend.ts";
import { type StreamAddress, type StreamContext, StreamedItem } from "./streamed-item.ts";
import type { UpstreamCall } from "./upstream-events.ts";

type CallName = Partial<Pick<UpstreamCall, "name" | "namespace">>;
type ArgumentsSnapshot = Pick<UpstreamCall, "text">;

export class StreamedCall extends StreamedItem {
  readonly #start: UpstreamCall;
  #name: string | undefined;
  #namespace: string | undefined;
  #callId: string | undefined;
  #status: string | undefined;
  #attributes: CallAttributes = {};
  hadDoneEvent = false;
  #text = "";
  /**
   * vLLM opens a call with `{}` and then sends the real arguments, so a first `{}` is held back.
   */
  #holdsPlaceholder = false;
  #snapshot: ArgumentsSnapshot = { text: "" };
  #writer: CallWriter | undefined;

  constructor(item: UpstreamCall, address: StreamAddress, context: StreamContext) {
    super(item.type, address, context);
    this.#start = item;
    this.#callId = item.call_id;
    this.#announce(item);
  }

  get label(): string {
    return quote(this.#name ?? "(unnamed)");
  }

  get isCut(): boolean {
    return this.#status === "incomplete";
  }

  get looksWhole(): boolean {
    if (this.type !== "function_call") return this.#status === "completed";
    return parseJsonObject(this.#text) !== undefined;
  }

  /** llama.cpp gives a call no item id, and addresses its deltas by `call_id`. */
  override hasId(id: string | undefined): boolean {
    return super.hasId(id) || this.hasCallId(id);
  }

  hasCallId(id: string | undefined): boolean {
    return id !== undefined && id === this.#callId;
  }

  hasSameContent(item: UpstreamCall): boolean {
    return this.#hasName(item) && (item.text === this.#text || this.#hasEqualJson(item));
  }

  isStartOf(item: UpstreamCall): boolean {
    return (this.#hasName(item) || !this.#name) && item.text.startsWith(this.#text);
  }

  append(delta: string): void {
    if (delta === "") return;
    if (delta.trimStart().startsWith("{")) this.#dropPlaceholder();

    // The added item may hold the start of the arguments, or all that the deltas will repeat.
    const opening = this.#text === "" && this.type === "function_call" ? this.#start.text : "";
    const isRepeated =
      delta.startsWith(opening) || opening.startsWith(delta) || parseJsonObject(opening);
    this.#write(isRepeated ? delta : opening + delta);
  }

  /**
   * Checks what was streamed against a later snapshot of the call, from a done event or the
   * terminal response, and writes whatever the stream lacked.
   */
  applySnapshot(item: UpstreamCall): void {
    this.checkName(item);
    this.noteId(item.id);
    if (item.call_id && this.#callId && item.call_id !== this.#callId) this.noteChangedIds();
    this.#callId = item.call_id ?? this.#callId;
    this.#status = item.status ?? this.#status;
    this.#announce(item);
    this.applyText(item.text);
  }

  checkName({ name = this.#name, namespace }: CallName): void {
    if (!this.#writer || this.#hasName({ name, namespace })) return;
    const given = [namespace, name].filter(Boolean).join(".");
    throw this.errors.mismatch(`it streamed a call to ${this.label}, then named ${quote(given)}`);
  }

  applyText(text: string): void {
    if (text === "" || text === this.#text) return;
    if (this.#holdsPlaceholder && !this.#hasEqualJson({ text })) this.#dropPlaceholder();

    if (text.startsWith(this.#text)) {
      if (this.#text !== "") this.reply.repaired("arguments_extended");
      this.#write(text.slice(this.#text.length));
    } else if (this.type === "function_call" && this.#hasEqualJson({ text })) {
      this.reply.repaired("arguments_respelt");
    } else {
      throw this.errors.mismatch(
        `it streamed the arguments ${quote(this.#text)} for ${this.label}, then gave ${quote(text)}`,
      );
    }
  }

  end(wasCut: boolean): void {
    if (this.#text === "") this.#write(this.#start.text);
    if (!this.#writer && wasCut) return;
    if (!this.#writer) throw this.errors.failure("sent a call without a name.");

    // Some engines never update a status, so whole arguments also confirm a call that is
    // "in_progress".
    const isConfirmed = this.hadDoneEvent || (this.isDone && this.#status !== "in_progress");
    const hasFailed = this.#status === "failed" || this.#status === "cancelled";
    if (hasFailed || !(wasCut || isConfirmed || this.looksWhole)) {
      throw this.errors.mismatch(`it completed without finishing its call to ${this.label}`);
    }

    if (this.#holdsPlaceholder) this.#writer.write(this.#text);
    if (!this.isCut && (!wasCut || this.looksWhole)) this.#writer.close(this.#attributes);
  }

  /**
   * A missing namespace matches, because providers that lack namespaces omit them from later
   * snapshots.
   */
  #hasName({ name, namespace = this.#namespace }: CallName): boolean {
    return name === this.#name && namespace === this.#namespace;
  }

  /** Clients take a call's name from its first event, so that event waits for the name. */
  #announce({ type, id, name, namespace, attributes }: UpstreamCall): void {
    this.#attributes = { ...this.#attributes, ...attributes };
    if (!this.#writer && name) {
      this.#name = name;
      this.#namespace = namespace;
      this.#writer = this.reply.openCall({ type, name, namespace, attributes: this.#attributes });
      if (!this.#holdsPlaceholder) this.#writer.write(this.#text);
    }
    if (this.#writer && id) this.#writer.native.id = id;
    if (this.#writer) this.#writer.native.callId = this.#callId;
  }

  /** Whether the arguments are the same JSON, however each is written. */
  #hasEqualJson(other: ArgumentsSnapshot): boolean {
    if (this.#snapshot.text !== this.#text) this.#snapshot = { text: this.#text };
    const own = parsed(this.#snapshot);
    return own !== undefined && isDeepStrictEqual(own, parsed(other));
  }

  #write(text: string): void {
    const unsent = this.#holdsPlaceholder ? this.#text + text : text;
    const isFirst = this.#text === "";
    this.#text += text;
    this.#holdsPlaceholder = isFirst && this.type === "function_call" && text === "{}";
    if (!this.#holdsPlaceholder) this.#writer?.write(unsent);
  }

  #dropPlaceholder(): void {
    if (!this.#holdsPlaceholder) return;
    this.reply.repaired("arguments_repeated");
    this.#holdsPlaceholder = false;
    this.#text = "";
  }
}

/**
 * Every call may be compared with every other, so each snapshot's arguments are parsed only once.
 */
const PARSED = new WeakMap<ArgumentsSnapshot, JsonObject | undefined>();

function parsed(snapshot: ArgumentsSnapshot): JsonObject | undefined {
  if (!PARSED.has(snapshot)) PARSED.set(snapshot, parseJsonObject(snapshot.text));
  return PARSED.get(snapshot);
}
