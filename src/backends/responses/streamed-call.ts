import { isDeepStrictEqual } from "node:util";
import { type JsonObject, parseJsonObject } from "../../base/json.ts";
import type { CallAttributes } from "../../protocol/call-attributes.ts";
import { quote } from "../../protocol/errors.ts";
import type { CallWriter } from "../../turn/backend.ts";
import { type Address, StreamedItem, type Surroundings } from "./streamed-item.ts";
import type { UpstreamCall } from "./upstream-events.ts";

type Naming = Partial<Pick<UpstreamCall, "name" | "namespace">>;
type Account = Pick<UpstreamCall, "text">;

export class StreamedCall extends StreamedItem {
  readonly #start: UpstreamCall;
  #name: string | undefined;
  #namespace: string | undefined;
  #callId: string | undefined;
  #status: string | undefined;
  #attributes: CallAttributes = {};
  hadDoneEvent = false;
  #text = "";
  /** vLLM opens a call with `{}` and then sends the real arguments, so a first `{}` is held back. */
  #holdsPlaceholder = false;
  #account: Account = { text: "" };
  #writer: CallWriter | undefined;

  constructor(item: UpstreamCall, address: Address, surroundings: Surroundings) {
    super(item.type, address, surroundings);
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

  saysSameAs(item: UpstreamCall): boolean {
    return this.#goesBy(item) && (item.text === this.#text || this.#meansSameAs(item));
  }

  isStartOf(item: UpstreamCall): boolean {
    return (this.#goesBy(item) || !this.#name) && item.text.startsWith(this.#text);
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

  /** Holds the stream to a later account of the call, from a done event or the terminal response. */
  absorb(item: UpstreamCall): void {
    this.checkName(item);
    this.noteId(item.id);
    if (item.call_id && this.#callId && item.call_id !== this.#callId) this.noteChangedIds();
    this.#callId = item.call_id ?? this.#callId;
    this.#status = item.status ?? this.#status;
    this.#announce(item);
    this.absorbText(item.text);
  }

  checkName({ name = this.#name, namespace }: Naming): void {
    if (!this.#writer || this.#goesBy({ name, namespace })) return;
    const given = [namespace, name].filter(Boolean).join(".");
    throw this.errors.mismatch(`it streamed a call to ${this.label}, then named ${quote(given)}`);
  }

  absorbText(text: string): void {
    if (text === "" || text === this.#text) return;
    if (this.#holdsPlaceholder && !this.#meansSameAs({ text })) this.#dropPlaceholder();

    if (text.startsWith(this.#text)) {
      if (this.#text !== "") this.reply.repaired("arguments_extended");
      this.#write(text.slice(this.#text.length));
    } else if (this.type === "function_call" && this.#meansSameAs({ text })) {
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

    // Some engines never update a status, so whole arguments speak for a call still "in progress".
    const isConfirmed = this.hadDoneEvent || (this.isDone && this.#status !== "in_progress");
    const hasFailed = this.#status === "failed" || this.#status === "cancelled";
    if (hasFailed || !(wasCut || isConfirmed || this.looksWhole)) {
      throw this.errors.mismatch(`it completed without finishing its call to ${this.label}`);
    }

    if (this.#holdsPlaceholder) this.#writer.write(this.#text);
    if (!this.isCut && (!wasCut || this.looksWhole)) this.#writer.close(this.#attributes);
  }

  /** Providers that know nothing of namespaces leave them out of later accounts. */
  #goesBy({ name, namespace = this.#namespace }: Naming): boolean {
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
  #meansSameAs(other: Account): boolean {
    if (this.#account.text !== this.#text) this.#account = { text: this.#text };
    const own = parsed(this.#account);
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

/** Every call may be compared with every other, so each account's arguments are parsed once. */
const PARSED = new WeakMap<Account, JsonObject | undefined>();

function parsed(account: Account): JsonObject | undefined {
  if (!PARSED.has(account)) PARSED.set(account, parseJsonObject(account.text));
  return PARSED.get(account);
}
