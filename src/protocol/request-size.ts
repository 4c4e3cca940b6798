import { isJsonObject, type JsonObject } from "../base/json.ts";
import { ApiError } from "./errors.ts";
import { type Limits, pastLimit } from "./limits.ts";

// These checks run on a body before its schema does, so that a refusal is quick. They bound all that
// a turn has to go through in one step. The items of a history are read in time slices instead.

/** The unknown fields of an item are copied several times, so an object may have only so many. */
const MAX_FIELDS = 256;

/** The fields of an object that has more than this count as values, like those of an option. */
const USUAL_FIELDS = 16;

/** The fields under which an item or a message has its parts, or objects like them. */
const PART_HOLDERS = [
  ...["content", "output", "summary", "tool_calls", "reasoning_details"],
  ...["image_url", "file", "function", "source"],
];

/** Checks a request whose history is in the field `history`. All its other fields are options. */
export function checkRequestSize(body: unknown, history: string, limits: Limits): void {
  if (!isJsonObject(body)) return;
  const options = new OptionsSize(limits, "The request's tools, instructions and other options");
  for (const name of Object.keys(body)) if (name !== history) options.add(body[name], name);
  options.addTools(body.tools, "tools");
  checkParts(body[history], history, limits);
}

/** Checks the number of parts in a list of items or messages, and the fields of each. */
export function checkParts(items: unknown, param: string, limits: Limits): void {
  if (!Array.isArray(items)) return;
  const loaded = new OptionsSize(limits, "The history's tools, inputs of calls and extra fields");
  let parts = 0;

  function visit(value: unknown): void {
    if (Array.isArray(value)) {
      parts += value.length;
      if (parts > limits.content_parts) {
        const problem = `The history has more than ${limits.content_parts} content parts`;
        throw pastLimit(problem, "content_parts", param);
      }
      for (const each of value) visit(each);
    } else if (isJsonObject(value)) {
      const fields = checkFieldCount(value, param);
      if (fields > USUAL_FIELDS) loaded.countValues(fields, param);
      for (const name of PART_HOLDERS) if (typeof value[name] === "object") visit(value[name]);
      // Messages has a call's input as an object, where the other APIs have a string.
      if (typeof value.input === "object") loaded.addValues(value.input, param);
      if (value.tools) loaded.addValues(value.tools, param);
    }
  }
  for (const item of items) visit(item);
}

/** Returns the number of an object's fields, or refuses it. */
export function checkFieldCount(object: JsonObject, param: string): number {
  const { length } = Object.keys(object);
  if (length <= MAX_FIELDS) return length;
  const message = `An object in '${param}' has more than ${MAX_FIELDS} fields. Send fewer.`;
  throw new ApiError("limitExceeded", message, { param });
}

/** Adds up the size of tools and other options, and throws as soon as that is past a limit. */
export class OptionsSize {
  readonly #limits: Limits;
  readonly #subject: string;
  #values = 0;
  #length = 0;
  #tools = 0;

  constructor(limits: Limits, subject: string) {
    this.#limits = limits;
    this.#subject = subject;
  }

  add(value: unknown, param: string): void {
    this.addValues(value, param);
    const { option_bytes } = this.#limits;
    if (this.#length <= option_bytes) return;
    throw pastLimit(`${this.#subject} take more than ${option_bytes} bytes`, "option_bytes", param);
  }

  /** Like `add`, but with no limit on the length of the texts. */
  addValues(value: unknown, param: string): void {
    this.countValues(1, param);
    if (typeof value === "string") {
      this.#length += value.length;
    } else if (Array.isArray(value)) {
      for (const each of value) this.addValues(each, param);
    } else if (isJsonObject(value)) {
      for (const name in value) {
        this.#length += name.length;
        this.addValues(value[name], param);
      }
    }
  }

  countValues(count: number, param: string): void {
    const { option_values } = this.#limits;
    this.#values += count;
    if (this.#values <= option_values) return;
    const problem = `${this.#subject} have more than ${option_values} values`;
    throw pastLimit(problem, "option_values", param);
  }

  /** Counts the tools of a list that `add` has taken, with those inside its namespaces. */
  addTools(tools: unknown, param: string): void {
    if (!Array.isArray(tools)) return;
    this.#tools += tools.length;
    if (this.#tools > this.#limits.tools) {
      throw pastLimit(`There are more than ${this.#limits.tools} tools`, "tools", param);
    }
    for (const tool of tools) if (isJsonObject(tool)) this.addTools(tool.tools, param);
  }
}
