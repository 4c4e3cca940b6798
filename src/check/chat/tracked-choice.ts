import { isJsonObject, type JsonObject, parseJsonObject } from "../../base/json.ts";
import { isNonEmptyString, listOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";

const CUT_REASONS: readonly unknown[] = ["length", "content_filter"];
const FINISH_REASONS = [...CUT_REASONS, "stop", "tool_calls", "function_call"];
const TEXT_FIELDS = ["content", "refusal"];
const OUTPUT_FIELDS = [...TEXT_FIELDS, "reasoning", "reasoning_content"];

interface TrackedCall {
  position: number;
  label: string;
  /** A custom tool's input is free text, which is not checked. */
  isCustom: boolean;
  arguments: string;
}

/** Assembles one choice from its deltas as the SDKs do, and reports what they trip on. */
export class TrackedChoice {
  readonly #label: string;
  readonly #report: ReportFinding;
  readonly #calls = new Map<unknown, TrackedCall>();
  readonly #callIds = new Set<string>();
  #role: unknown;
  #finish: { position: number; reason: unknown } | undefined;

  constructor(index: unknown, report: ReportFinding) {
    this.#label = `choice ${show(index)}`;
    this.#report = report;
  }

  add({ delta: value, finish_reason: reason, text }: JsonObject, position: number): void {
    const delta = objectOf(value);
    const fragments = listOf(delta.tool_calls);
    const hasOutput =
      fragments.length > 0 || OUTPUT_FIELDS.some((field) => isNonEmptyString(delta[field]));

    // The older Completions API has `text` in place of a delta, and no roles.
    this.#role = typeof text === "string" && !value ? "assistant" : delta.role || this.#role;

    for (const field of TEXT_FIELDS) {
      if (typeof (delta[field] ?? "") === "string") continue;
      const message = `expected text in ${field}, got ${show(delta[field])}`;
      this.#report("chat-content-text", position, message);
    }
    if (this.#finish && hasOutput) {
      const message = `${this.#label} goes on after its finish_reason`;
      this.#report("chat-finish-last", position, message);
    }
    for (const fragment of fragments) this.#addFragment(objectOf(fragment), position);

    if (!reason) return;
    if (this.#finish) {
      const message = `${this.#label} finishes with ${show(this.#finish.reason)}, then ${show(reason)}`;
      this.#report("chat-finish-once", position, message);
    }
    this.#finish = { position, reason };
  }

  /** Checks the choice of a reply that did not fail. `end` is the length of its stream. */
  finish(end: number, isCut: boolean): void {
    if (!this.#finish) {
      if (!isCut) this.#report("chat-finish-present", end, `${this.#label} has no finish_reason`);
      return;
    }

    const { position, reason } = this.#finish;
    const finishes = `${this.#label} finishes with ${show(reason)}`;

    if (this.#role !== "assistant") {
      const message = `expected the role "assistant" in ${this.#label}, got ${show(this.#role)}`;
      this.#report("chat-role", position, message);
    }
    if (!FINISH_REASONS.includes(reason)) {
      this.#report("chat-finish-known", position, finishes);
    } else if (reason === "tool_calls" && this.#calls.size === 0) {
      this.#report("chat-finish-agrees", position, `${finishes}, but has no call`);
    } else if (reason === "stop" && this.#calls.size > 0) {
      this.#report("chat-finish-calls", position, `${finishes}, but has a call`);
    }

    if (CUT_REASONS.includes(reason)) return;
    for (const call of this.#calls.values()) {
      if (call.isCustom || parseJsonObject(call.arguments)) continue;
      const message = `expected a JSON object as the arguments of ${call.label}, got ${show(call.arguments)}`;
      this.#report("chat-call-arguments", call.position, message);
    }
  }

  #addFragment(fragment: JsonObject, position: number): void {
    const { index, id } = fragment;
    const { name, arguments: piece } = objectOf(fragment.function ?? fragment.custom);
    const known = this.#calls.get(index);
    const call = known ?? this.#openCall(fragment, name, position);

    if (known && (id || name)) {
      const message = `a later fragment of ${call.label} has ${show(id || name)} as its ${id ? "id" : "name"}`;
      this.#report("chat-call-named-once", position, message);
    }

    if (typeof piece === "string") {
      call.arguments += piece;
    } else if (piece !== undefined && piece !== null) {
      // This is what JavaScript clients make of an object, and the finding then quotes it.
      call.arguments += isJsonObject(piece) ? "[object Object]" : show(piece);
    }
  }

  #openCall({ index, id, type }: JsonObject, name: unknown, position: number): TrackedCall {
    const expected = this.#calls.size;
    const label = `call ${expected} of ${this.#label}`;
    const call = { position, label, isCustom: type === "custom", arguments: "" };

    if (index !== expected) {
      const message = `expected the index ${expected} for a new call, got ${show(index)}`;
      this.#report("chat-call-index", position, message);
    }
    if (![id, type, name].every(isNonEmptyString)) {
      const message = `${label} begins with the id ${show(id)}, the type ${show(type)} and the name ${show(name)}`;
      this.#report("chat-call-identified", position, message);
    }
    if (isNonEmptyString(id)) {
      if (this.#callIds.has(id)) {
        this.#report("chat-call-id-unique", position, `two calls have the id ${show(id)}`);
      }
      this.#callIds.add(id);
    }

    this.#calls.set(index, call);
    return call;
  }
}
