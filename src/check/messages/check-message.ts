import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { isNonEmptyString, listOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";

/** A content block as a client assembles it, with the position of the event that started it. */
export interface LocatedBlock {
  position: number;
  block: JsonObject;
}

const FINISHED_REASONS: readonly unknown[] = ["end_turn", "stop_sequence"];
/** The stop reasons with which a message may end in the middle of a call. */
const CUT_REASONS: readonly unknown[] = [
  "max_tokens",
  "model_context_window_exceeded",
  "refusal",
  "schema_enforcement_failed",
  "server_timeout",
];
const STOP_REASONS = [...FINISHED_REASONS, ...CUT_REASONS, "tool_use", "pause_turn", "compaction"];
const CALL_TYPES: readonly unknown[] = ["tool_use", "server_tool_use", "mcp_tool_use"];

/** The fields that must be strings in a block of a message that was not streamed. */
const TEXT_FIELDS = new Map<unknown, string[]>([
  ["text", ["text"]],
  ["thinking", ["thinking", "signature"]],
]);

export const isCutReason = (reason: unknown) => CUT_REASONS.includes(reason);
export const isCallBlock = ({ type }: JsonObject) => CALL_TYPES.includes(type);

/** Checks a message that was not streamed, by the rules that need no events. */
export function checkMessage(message: JsonObject, report: ReportFinding): void {
  const blocks = listOf(message.content).map((value) => ({ position: 0, block: objectOf(value) }));

  checkMessageFields(message, 0, report);
  checkCallIds(blocks, report);
  checkStopReason(message, blocks, 0, report);

  for (const [index, { block }] of blocks.entries()) {
    for (const field of ["type", ...(TEXT_FIELDS.get(block.type) ?? [])]) {
      if (typeof block[field] === "string") continue;
      const text = `expected a string in content[${index}].${field}, got ${show(block[field])}`;
      report("messages-fields", 0, text);
    }
    if (isCallBlock(block) && !isJsonObject(block.input)) {
      const text = `expected an object in content[${index}].input, got ${show(block.input)}`;
      report("messages-call-input", 0, text);
    }
  }
}

export function checkMessageFields(
  message: JsonObject,
  position: number,
  report: ReportFinding,
): void {
  const validity = {
    id: isNonEmptyString(message.id),
    type: message.type === "message",
    role: message.role === "assistant",
    model: isNonEmptyString(message.model),
    content: Array.isArray(message.content),
  };

  for (const [field, isValid] of Object.entries(validity)) {
    if (isValid) continue;
    report("messages-fields", position, `the message's ${field} is ${show(message[field])}`);
  }
  checkUsage(message.usage, ["input_tokens", "output_tokens"], position, report);
}

export function checkUsage(
  usage: unknown,
  counts: readonly string[],
  position: number,
  report: ReportFinding,
): void {
  const missing = counts.find((name) => typeof objectOf(usage)[name] !== "number");

  if (missing) {
    report("messages-usage", position, `expected a count in usage.${missing}, got ${show(usage)}`);
  }
}

export function checkCallIds(blocks: readonly LocatedBlock[], report: ReportFinding): void {
  const seen = new Set<string>();

  for (const { position, block } of blocks.filter((each) => isCallBlock(each.block))) {
    const { id, name } = block;

    if (!isNonEmptyString(id) || !isNonEmptyString(name)) {
      const text = `expected a call's id and name, got ${show(id)} and ${show(name)}`;
      report("messages-call-identified", position, text);
      continue;
    }
    if (!/^[\w-]+$/.test(id)) report("messages-call-id-form", position, `the id is ${show(id)}`);
    if (seen.has(id)) {
      report("messages-call-id-unique", position, `two calls have the id ${show(id)}`);
    }
    seen.add(id);
  }
}

export function checkStopReason(
  { stop_reason: reason, stop_sequence: sequence }: JsonObject,
  blocks: readonly LocatedBlock[],
  position: number,
  report: ReportFinding,
): void {
  const hasCall = blocks.some(({ block }) => block.type === "tool_use");

  if (!STOP_REASONS.includes(reason)) {
    report("messages-stop-reason", position, `expected a known stop_reason, got ${show(reason)}`);
  } else if (hasCall ? FINISHED_REASONS.includes(reason) : reason === "tool_use") {
    const text = `the stop_reason is ${show(reason)}, with ${hasCall ? "a" : "no"} tool_use block`;
    report("messages-stop-agrees", position, text);
  } else if (reason === "stop_sequence" && !isNonEmptyString(sequence)) {
    const text = `expected the stop_sequence that matched, got ${show(sequence)}`;
    report("messages-stop-sequence", position, text);
  }
}

/** Checks an `error` event, or the body of an HTTP error, which has the same form. */
export function checkMessagesError(body: unknown, position: number, report: ReportFinding): void {
  const { type, error } = objectOf(body);
  const nested = objectOf(error);

  if (type !== "error" || !isNonEmptyString(nested.type) || !isNonEmptyString(nested.message)) {
    const text = `expected {type: "error", error: {type, message}}, got ${show(body)}`;
    report("messages-error-form", position, text);
  }
}
