import type { CallFormat, CallReader } from "./call-format.ts";
import type { CallOutput } from "./call-output.ts";
import { JsonArguments, JsonCall } from "./json-call.ts";

const CALLS = "[TOOL_CALLS]";
const CALL_ID = "[CALL_ID]";
const ARGS = "[ARGS]";

/** `[TOOL_CALLS]f[ARGS]{…}` for each call, or from older models `[TOOL_CALLS][{"name": …}, …]`. */
export const mistral: CallFormat = {
  models: /mi[sx]tral|ministral|magistral|devstral|codestral/i,
  template: /\[TOOL_CALLS\]/,
  tags: [CALLS, CALL_ID, ARGS],
  openReader: (output) => new MistralReader(output),
  span: (name, schema, tags) =>
    tags.isInTemplate(ARGS)
      ? { begin: [tags.piece(CALLS), name, tags.piece(ARGS)], schema, end: [] }
      : { begin: [tags.piece(CALLS), `[{"name": "${name}", "arguments": `], schema, end: ["}]"] },
  quirks: { call_ids: "nine_characters", assistant_after_tool: true },
};

type State =
  | { in: "text" }
  | { in: "list"; isEmpty: boolean }
  | { in: "name" | "id"; name: string }
  | { in: "json"; json: JsonCall | JsonArguments };

class MistralReader implements CallReader {
  readonly #output: CallOutput;
  #state: State = { in: "text" };

  constructor(output: CallOutput) {
    this.#output = output;
  }

  text(text: string): void {
    for (let rest = text; rest !== ""; ) rest = this.#read(rest);
  }

  tag(tag: string): void {
    const state = this.#state;
    if (tag !== CALLS && "name" in state) {
      if (tag === ARGS) this.#openCall(state.name);
      else this.#state = { ...state, in: "id" };
    } else if (tag !== CALLS || (state.in === "json" && state.json.isInString)) {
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

  /** Returns the text that is left for the next state. */
  #read(text: string): string {
    const state = this.#state;
    switch (state.in) {
      case "text":
        this.#output.say(text);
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

  #readName(state: Extract<State, { name: string }>, text: string): string {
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
