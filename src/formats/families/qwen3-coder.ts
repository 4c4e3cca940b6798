import type { CallFormat, CallReader } from "./call-format.ts";
import type { CallOutput } from "./call-output.ts";
import { TypedArguments } from "./typed-arguments.ts";

const OPENER = "<tool_call>";
const CLOSER = "</tool_call>";
const FUNCTION = "<function=";
const FUNCTION_END = "</function>";
const PARAMETER = "<parameter=";
const PARAMETER_END = "</parameter>";

/** After one of these, a function's tag begins another call, and is no part of a value. */
const BEFORE_FUNCTION = [OPENER, CLOSER, FUNCTION_END, PARAMETER_END];

/** `<tool_call><function=f><parameter=key>value</parameter></function></tool_call>` */
export const qwen3Coder: CallFormat = {
  models: /qwen[-_ ]?3([-_ ]?coder|[._][5-9](?!\d*b))/i,
  template: /<parameter=/,
  tags: [OPENER, CLOSER, FUNCTION, FUNCTION_END, PARAMETER, PARAMETER_END],
  openReader: (output) => new XmlReader(output),
  span: (name, _schema, tags) => ({
    begin: [tags.piece(OPENER), `\n${FUNCTION}${name}>\n`],
    end: [tags.piece(CLOSER)],
  }),
  separator: "\n",
};

type State =
  | { in: "text" | "block" }
  | { in: "name"; held: string; isAnnounced: boolean }
  | { in: "function" | "value"; call: TypedArguments }
  | { in: "key" | "key or text" | "after value"; call: TypedArguments; held: string };

class XmlReader implements CallReader {
  readonly #output: CallOutput;
  #state: State = { in: "text" };
  /** The text of a block that has not yet named a function. */
  #unread: string | undefined;
  /** The last tag, while only blanks have followed it. */
  #lastTag: string | undefined;

  constructor(output: CallOutput) {
    this.#output = output;
  }

  text(text: string): void {
    if (text.trim() !== "") this.#lastTag = undefined;
    const state = this.#state;
    if (state.in === "name" || state.in === "key" || state.in === "key or text") {
      this.#readWord(state, text);
    } else if (state.in === "value") {
      state.call.write(text);
    } else if (state.in === "after value") {
      state.held += text;
      // Nothing is escaped in this format. Only what follows tells a value's end from its text.
      if (text.trim() !== "") this.#resumeValue(state);
    } else if (state.in === "function") {
      if (text.trim() !== "") this.#output.refuse(text);
    } else if (this.#unread === undefined) {
      this.#output.say(text);
    } else {
      this.#unread += text;
    }
  }

  tag(tag: string, isMarker: boolean): void {
    if (this.#overrunsCall(tag, isMarker)) {
      this.#output.refuse(`${tag} inside of a call that is still open`);
    }
    this.#readTag(tag);
    this.#lastTag = tag;
  }

  end(wasCut: boolean): void {
    const state = this.#state;
    if (state.in === "name" && !state.isAnnounced) this.#output.say(FUNCTION + state.held);
    if (wasCut) return;
    if (this.#unread !== undefined) this.#output.refuse(this.#unread);
    if (state.in === "after value") state.call.close();
  }

  /** Whether the model has left a call without closing it. Reading on would merge two calls. */
  #overrunsCall(tag: string, isMarker: boolean): boolean {
    const state = this.#state;
    if (!("call" in state)) return false;

    if (tag === FUNCTION) return BEFORE_FUNCTION.includes(this.#lastTag ?? "");
    if (tag === CLOSER) return isMarker && state.in !== "function" && state.in !== "after value";
    return tag === OPENER && isMarker;
  }

  #readTag(tag: string): void {
    if (this.#state.in === "key or text") this.#resumeValue(this.#state, PARAMETER);
    if (this.#state.in === "after value" && tag === PARAMETER_END) this.#resumeValue(this.#state);

    const state = this.#state;
    const isOutside = state.in === "text" || state.in === "block";
    const isBetween = state.in === "function" || state.in === "after value";

    if (isOutside && tag === FUNCTION) {
      this.#state = { in: "name", held: "", isAnnounced: state.in === "block" };
    } else if (isOutside && tag === OPENER) {
      this.#state = { in: "block" };
      this.#unread ??= "";
    } else if (state.in === "block" && tag === CLOSER) {
      this.end(false);
      this.#state = { in: "text" };
    } else if (isBetween && tag === PARAMETER) {
      this.#state = { in: "key", call: state.call, held: "" };
    } else if (isBetween && (tag === FUNCTION_END || tag === CLOSER)) {
      state.call.close();
      this.#state = { in: tag === CLOSER ? "text" : "block" };
    } else if (state.in === "value" && tag === PARAMETER_END) {
      this.#state = { in: "after value", call: state.call, held: tag };
    } else if (state.in === "value" && tag === PARAMETER) {
      this.#state = { in: "key or text", call: state.call, held: "" };
    } else {
      this.text(tag);
    }
  }

  #resumeValue({ call, held }: { call: TypedArguments; held: string }, before = ""): void {
    this.#state = { in: "value", call };
    call.write(before + held);
  }

  #readWord(state: Extract<State, { held: string }>, text: string): void {
    const end = text.indexOf(">");
    state.held += end === -1 ? text : text.slice(0, end);
    if (end === -1) return;

    if (state.in === "name") {
      this.#openCall(state.held, state.isAnnounced);
    } else if (state.in === "key" || state.call.lacks(state.held.trim())) {
      // A value that was never closed ends where another of the tool's parameters begins.
      state.call.begin(state.held.trim());
      this.#state = { in: "value", call: state.call };
    } else {
      this.#resumeValue({ ...state, held: `${state.held}>` }, PARAMETER);
    }
    if (end + 1 < text.length) this.text(text.slice(end + 1));
  }

  /** These models sometimes leave the opening tag out. Then only a tool's name makes a call. */
  #openCall(name: string, isAnnounced: boolean): void {
    const tool = this.#output.findTool(name.trim());
    this.#unread = undefined;
    if (tool || isAnnounced) {
      const call = new TypedArguments(this.#output.openCall(name.trim()), tool?.parameters ?? {});
      this.#state = { in: "function", call };
    } else {
      this.#state = { in: "text" };
      this.#output.say(`${FUNCTION}${name}>`);
    }
  }
}
