import type { JsonObject } from "../../../base/json.ts";
import { type ContentPart, textIn } from "../../../protocol/content.ts";
import { quote } from "../../../protocol/errors.ts";
import { type Item, textPart } from "../../../protocol/items.ts";
import { isSealedReasoning } from "../../../turn/history/seal.ts";
import {
  inconsistent,
  replayedCall,
  replayedMessage,
  replayedOutput,
  replayedReasoning,
} from "../../http/replayed-items.ts";
import type { AssistantParam, MessageParam, PartParam, ToolCallParam } from "./messages.ts";
import { otherFields, otherPaths } from "./other-fields.ts";

const REASONING_FIELDS = ["reasoning_content", "reasoning"] as const;

// These lists include what SDKs add to a reply, and send back with it, but no engine reads.
const ASSISTANT_FIELDS = [
  ...["role", "content", "refusal", "tool_calls", ...REASONING_FIELDS],
  ...["annotations", "parsed"],
];
const CALL_FIELDS = ["id", "type", "function", "index"];
const FUNCTION_FIELDS = ["name", "arguments", "parsed_arguments"];
const FILE_FIELDS = ["filename", "file_data", "file_id"];
const RESULT_FIELDS = ["role", "content", "tool_call_id", "name"];

/** Turns the messages of a request into items, and keeps the fields that no item has a place for. */
export class ChatHistory {
  readonly items: Item[] = [];
  /** The engine's own fields of each assistant message, by the id of the message's item. */
  readonly messageFields = new Map<string, JsonObject>();
  /** The engine's own fields of each call, by the id of its item. */
  readonly callFields = new Map<string, JsonObject>();
  /** The names under which the client sent reasoning. */
  readonly reasoningFields = new Set<string>();
  /** The paths of the fields that the run passes on to no upstream. */
  readonly lost: string[] = [];
  /** The path of each call that awaits its result, by its id. */
  readonly #unanswered = new Map<string, string>();

  constructor(messages: MessageParam[]) {
    for (const [index, message] of messages.entries()) this.#read(message, `messages[${index}]`);
    for (const [id, path] of this.#unanswered) {
      throw inconsistent(
        path,
        `The call ${quote(id)} has no result. Send a 'tool' message for it.`,
      );
    }
  }

  #read(message: MessageParam, path: string): void {
    if (message.role === "assistant") {
      this.#readAssistant(message, path);
      return;
    }
    const parts = this.#partsOf(message, path);
    if (message.role === "tool") {
      this.#lose(message, RESULT_FIELDS, path);
      this.#readResult(message.tool_call_id, parts, `${path}.tool_call_id`);
    } else {
      this.#lose(message, ["role", "content"], path);
      this.items.push(replayedMessage(message.role, parts));
    }
  }

  #readAssistant(message: AssistantParam, path: string): void {
    const { reasoning_details: details = [], tool_calls: calls = [], refusal = "" } = message;
    const seals = details.flatMap(({ data }) => (isSeal(data) ? data : []));
    this.#readReasoning(message, seals);

    const text = textIn(this.#partsOf(message, path)) + refusal;
    const reasoning_details = details.filter(({ data }) => !isSeal(data));
    const fields = otherFields({ ...message, reasoning_details }, ASSISTANT_FIELDS);
    if (text !== "" || fields) {
      const item = replayedMessage("assistant", [textPart("assistant", text)]);
      this.items.push(item);
      if (fields) this.messageFields.set(item.id, fields);
    }
    for (const [at, call] of calls.entries()) this.#readCall(call, `${path}.tool_calls[${at}]`);
  }

  /** Sealed reasoning holds its own text, so the plain copy is used only if no seal opens. */
  #readReasoning(message: AssistantParam, seals: string[]): void {
    const text = message.reasoning_content || message.reasoning;
    for (const field of REASONING_FIELDS) if (message[field]) this.reasoningFields.add(field);
    if (!text && seals.length === 0) return;

    for (const [at, seal] of (seals.length > 0 ? seals : [undefined]).entries()) {
      this.items.push(replayedReasoning(at === 0 ? text : undefined, seal));
    }
  }

  #readCall(call: ToolCallParam, path: string): void {
    const { name, arguments: given = "{}" } = call.function;
    if (this.#unanswered.has(call.id)) {
      throw inconsistent(
        `${path}.id`,
        `Two calls have the id ${quote(call.id)}. Give each its own.`,
      );
    }
    this.#unanswered.set(call.id, `${path}.id`);
    this.#lose(call.function, FUNCTION_FIELDS, `${path}.function`);

    const text = typeof given === "string" ? given : JSON.stringify(given);
    const item = replayedCall(call.id, name, text);
    this.items.push(item);
    const fields = otherFields(call, CALL_FIELDS);
    if (fields) this.callFields.set(item.id, fields);
  }

  #readResult(call_id: string, parts: ContentPart[], path: string): void {
    if (!this.#unanswered.delete(call_id)) {
      throw inconsistent(path, `No call that awaits a result has the id ${quote(call_id)}.`);
    }
    this.items.push(replayedOutput(call_id, parts));
  }

  #partsOf({ content = "" }: { content?: string | PartParam[] }, path: string): ContentPart[] {
    if (typeof content === "string") return [textPart("user", content)];
    return content.map((part, index) => {
      const here = `${path}.content[${index}]`;
      this.#lose(part, ["type", part.type], here);
      if (part.type === "image_url")
        this.#lose(part.image_url, ["url", "detail"], `${here}.image_url`);
      if (part.type === "file") this.#lose(part.file, FILE_FIELDS, `${here}.file`);
      return toPart(part);
    });
  }

  #lose(object: JsonObject, known: string[], path: string): void {
    for (const each of otherPaths(object, known, path)) this.lost.push(each);
  }
}

function isSeal(data: unknown): data is string {
  return typeof data === "string" && isSealedReasoning(data);
}

function toPart(part: PartParam): ContentPart {
  switch (part.type) {
    case "text":
      return textPart("user", part.text);
    case "refusal":
      return textPart("user", part.refusal);
    case "image_url": {
      const { url, detail = "auto" } = part.image_url;
      return { type: "input_image", image_url: url, detail };
    }
    case "file": {
      const { filename, file_data, file_id } = part.file;
      return { type: "input_file", filename, file_data, file_id };
    }
  }
}
