import { isJsonObject, type JsonObject, parseJsonObject } from "../../base/json.ts";
import type { ReceivedEvent } from "../events/read-events.ts";
import { isNonEmptyString, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import { isCallBlock, type LocatedBlock } from "./check-message.ts";

interface TrackedBlock extends LocatedBlock {
  label: string;
  /** The sum of a call's `input_json_delta` events. */
  json: string;
  isSigned: boolean;
}

/** For each kind of delta: the blocks that take it, and the field that holds its value. */
const DELTAS = new Map<unknown, { fits: (block: JsonObject) => boolean; field: string }>([
  ["text_delta", { fits: ({ type }) => type === "text", field: "text" }],
  ["citations_delta", { fits: ({ type }) => type === "text", field: "citation" }],
  ["thinking_delta", { fits: ({ type }) => type === "thinking", field: "thinking" }],
  ["signature_delta", { fits: ({ type }) => type === "thinking", field: "signature" }],
  ["input_json_delta", { fits: isCallBlock, field: "partial_json" }],
]);

/** Assembles a message's content from its events as the SDKs do, and reports what they trip on. */
export class BlockTracker {
  readonly blocks: TrackedBlock[] = [];
  readonly #open = new Map<unknown, TrackedBlock>();
  readonly #report: ReportFinding;

  constructor(report: ReportFinding) {
    this.#report = report;
  }

  /** Adds a block that `message_start` already holds, as a call made by server-side code may be. */
  addWhole(block: JsonObject, position: number): TrackedBlock {
    const label = `block ${this.blocks.length} (${show(block.type)})`;
    const tracked = { position, block: { ...block }, label, json: "", isSigned: false };

    this.blocks.push(tracked);
    return tracked;
  }

  start({ position, body }: ReceivedEvent): void {
    const previous = this.blocks.at(-1);
    const expected = this.blocks.length;
    const tracked = this.addWhole(objectOf(body.content_block), position);

    if (body.index !== expected) {
      const message = `expected the index ${expected}, got ${show(body.index)}`;
      this.#report("messages-block-index", position, message);
    }
    if (previous && this.#open.size > 0) {
      const message = `${tracked.label} starts while an earlier block is open`;
      this.#report("messages-block-sequential", position, message);
    }
    if (!startsEmpty(tracked.block)) {
      // The SDKs need no input at the start, because they replace it with the sum of the deltas.
      const lacksInput = isCallBlock(tracked.block) && tracked.block.input === undefined;
      const rule = lacksInput ? "messages-call-input-field" : "messages-block-starts-empty";
      this.#report(rule, position, `block ${expected} starts as ${show(body.content_block)}`);
    }
    this.#open.set(body.index, tracked);
  }

  delta(event: ReceivedEvent): void {
    const tracked = this.#find(event);
    // A compaction block belongs to a beta, and its delta has a form of its own.
    if (!tracked || tracked.block.type === "compaction") return;

    const { position } = event;
    const { block, label } = tracked;
    const delta = objectOf(event.body.delta);
    const kind = DELTAS.get(delta.type);
    const value = kind && delta[kind.field];
    const isValid = kind?.field === "citation" ? isJsonObject(value) : typeof value === "string";

    if (!kind?.fits(block) || !isValid) {
      this.#report("messages-delta-type", position, `${label} got ${show(event.body.delta)}`);
      return;
    }
    if (tracked.isSigned) {
      const message = `${show(delta.type)} follows the signature of ${label}`;
      this.#report("messages-signature-last", position, message);
    }

    if (kind.field === "partial_json") {
      tracked.json += value;
    } else if (kind.field === "signature") {
      block.signature = value;
      tracked.isSigned = value !== "";
    } else if (kind.field !== "citation") {
      const before = block[kind.field];
      block[kind.field] = `${typeof before === "string" ? before : ""}${value}`;
    }
  }

  stop(event: ReceivedEvent): void {
    if (this.#find(event)) this.#open.delete(event.body.index);
  }

  /** Checks the blocks once the stop reason is known, and gives each whole call its input. */
  finish(position: number, isCut: boolean): void {
    for (const { block, label } of this.#open.values()) {
      // Anthropic itself leaves the block of a cut call open.
      if (isCut && isCallBlock(block)) continue;
      this.#report("messages-block-stopped", position, `${label} has no content_block_stop`);
    }

    for (const { block, label, json, position: startedAt } of this.blocks) {
      if (!isCallBlock(block) || (json === "" && block.input !== undefined)) continue;

      block.input = parseJsonObject(json);
      if (block.input || isCut) continue;
      const message = `expected a JSON object as the input of ${label}, got ${show(json)}`;
      this.#report("messages-call-input", startedAt, message);
    }
  }

  #find({ type, position, body }: ReceivedEvent): TrackedBlock | undefined {
    const tracked = this.#open.get(body.index);

    if (!tracked) {
      const message = `${type} has the index ${show(body.index)}, at which no block is open`;
      this.#report("messages-block-open", position, message);
    }
    return tracked;
  }
}

function startsEmpty(block: JsonObject): boolean {
  const { type, input, caller } = block;

  if (type === "text" || type === "thinking") return block[type] === "";
  if (!isCallBlock(block)) return isNonEmptyString(type);

  // A call that server-side code made starts with its whole input.
  const isFromCode = isJsonObject(caller) && caller.type !== "direct";
  return isJsonObject(input) && (isFromCode || Object.keys(input).length === 0);
}
