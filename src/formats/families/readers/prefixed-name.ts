import type { AnswerOutput, CallReader, CallSyntax } from "./call-reader.ts";
import { JsonArguments, JsonCall } from "./json-call.ts";

interface PrefixedNameTags {
  /** Comes before a function's name, or before a JSON list of calls. */
  call: string;
  /** Comes before the model's own id for the call, which is optional and is discarded. */
  id: string;
  /** Comes before the arguments. */
  arguments: string;
}

/**
 * Calls that are a tag, a name and JSON arguments, with no closing tag: `CALL f ARGUMENTS {…}`. The
 * first tag may also be followed by a JSON list: `CALL [{"name": "f", "arguments": {…}}, …]`.
 */
export function prefixedName(tags: PrefixedNameTags): CallSyntax {
  return {
    tags: Object.values(tags),
    openReader: (output) => new PrefixedNameReader(output, tags),
  };
}

type PrefixedNameState =
  | { in: "text" }
  | { in: "list"; isEmpty: boolean }
  | { in: "name" | "id"; name: string }
  | { in: "json"; json: JsonCall | JsonArguments };

class PrefixedNameReader implements CallReader {
  readonly #output: AnswerOutput;
  readonly #tags: PrefixedNameTags;
  #state: PrefixedNameState = { in: "text" };

  constructor(output: AnswerOutput, tags: PrefixedNameTags) {
    this.#output = output;
    this.#tags = tags;
  }

  text(text: string): void {
    for (let rest = text; rest !== ""; ) rest = this.#read(rest);
  }

  tag(tag: string): void {
    const state = this.#state;
    if (tag !== this.#tags.call && "name" in state) {
      if (tag === this.#tags.arguments) this.#openCall(state.name);
      else this.#state = { ...state, in: "id" };
    } else if (tag !== this.#tags.call || (state.in === "json" && state.json.isInString)) {
      this.text(tag);
    } else {
      this.end(false);
      this.#state = { in: "name", name: "" };
    }
  }

  end(wasCut: boolean): void {
    const state = this.#state;
    if (state.in === "json") state.json.end(wasCut);
    if (wasCut) return;
    if ("name" in state) this.#output.refuse(state.name);
    if (state.in === "list" && state.isEmpty) this.#output.refuse("[");
  }

  /** Consumes text in the current state, and returns what is left for the next state. */
  #read(text: string): string {
    const state = this.#state;
    switch (state.in) {
      case "text":
        this.#output.writeText(text);
        return "";
      case "list":
        return this.#readList(state.isEmpty, text.replace(/^[\s,]+/, ""));
      case "json": {
        const rest = state.json.write(text);
        if (!state.json.isDone) return rest;
        const isListed = state.json instanceof JsonCall;
        this.#state = isListed ? { in: "list", isEmpty: false } : { in: "text" };
        return rest;
      }
      default:
        return this.#readName(state, text);
    }
  }

  #readName(state: Extract<PrefixedNameState, { name: string }>, text: string): string {
    const bracket = text.search(/[[{]/);
    if (state.in === "name") state.name += bracket === -1 ? text : text.slice(0, bracket);
    if (bracket === -1) return "";

    const rest = text.slice(bracket);
    if (state.name.trim() === "") {
      this.#state = { in: "list", isEmpty: true };
      return rest.replace(/^\[/, "");
    }
    // Some models put nothing between a name and its arguments.
    this.#openCall(state.name);
    return rest;
  }

  #readList(isEmpty: boolean, text: string): string {
    if (text === "") return "";
    if (isEmpty || text.startsWith("{")) {
      this.#state = { in: "json", json: new JsonCall(this.#output) };
      return text;
    }
    this.#state = { in: "text" };
    return text.replace(/^]/, "");
  }

  #openCall(name: string): void {
    this.#state = { in: "json", json: new JsonArguments(this.#output.openCall(name.trim())) };
  }
}
