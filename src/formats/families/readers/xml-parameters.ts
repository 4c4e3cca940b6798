import type { AnswerOutput, CallReader, CallSyntax } from "./call-reader.ts";
import { TypedArguments } from "./typed-arguments.ts";

interface XmlTags {
  /** The tags of the block that holds a call. */
  opener: string;
  closer: string;
  /** The start of a tag that goes on with the function's name and ">". */
  function: string;
  functionEnd: string;
  /** The start of a tag that goes on with the parameter's name and ">". */
  parameter: string;
  parameterEnd: string;
}

/** Calls in XML-like tags, with an element of unescaped text for each argument. */
export function xmlParameters(tags: XmlTags): CallSyntax {
  return { tags: Object.values(tags), openReader: (output) => new XmlReader(output, tags) };
}

type XmlState =
  | { in: "text" | "block" }
  | { in: "name"; held: string; isAnnounced: boolean }
  | { in: "function" | "value"; call: TypedArguments }
  | { in: "key" | "key or text" | "after value"; call: TypedArguments; held: string };

class XmlReader implements CallReader {
  readonly #output: AnswerOutput;
  readonly #tags: XmlTags;
  #state: XmlState = { in: "text" };
  /** The text of a block that has not yet named a function. */
  #unread: string | undefined;
  /** The last tag, as long as only whitespace has followed it. */
  #lastTag: string | undefined;

  constructor(output: AnswerOutput, tags: XmlTags) {
    this.#output = output;
    this.#tags = tags;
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
      // Values are not escaped, so a closing tag followed by more text was part of the value.
      if (text.trim() !== "") this.#resumeValue(state);
    } else if (state.in === "function") {
      if (text.trim() !== "") this.#output.refuse(text);
    } else if (this.#unread === undefined) {
      this.#output.writeText(text);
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
    if (state.in === "name" && !state.isAnnounced)
      this.#output.writeText(this.#tags.function + state.held);
    if (wasCut) return;
    if (this.#unread !== undefined) this.#output.refuse(this.#unread);
    if (state.in === "after value") state.call.close();
  }

  /** Whether the model has left a call without closing it. Reading on would merge two calls. */
  #overrunsCall(tag: string, isMarker: boolean): boolean {
    const state = this.#state;
    if (!("call" in state)) return false;

    const tags = this.#tags;
    if (tag === tags.function) {
      // After one of these, a function's tag begins another call, and is no part of a value.
      const boundaries = [tags.opener, tags.closer, tags.functionEnd, tags.parameterEnd];
      return boundaries.includes(this.#lastTag ?? "");
    }
    if (tag === tags.closer)
      return isMarker && state.in !== "function" && state.in !== "after value";
    return tag === tags.opener && isMarker;
  }

  #readTag(tag: string): void {
    const tags = this.#tags;
    if (this.#state.in === "key or text") this.#resumeValue(this.#state, tags.parameter);
    if (this.#state.in === "after value" && tag === tags.parameterEnd)
      this.#resumeValue(this.#state);

    const state = this.#state;
    const isOutside = state.in === "text" || state.in === "block";
    const isBetween = state.in === "function" || state.in === "after value";

    if (isOutside && tag === tags.function) {
      this.#state = { in: "name", held: "", isAnnounced: state.in === "block" };
    } else if (isOutside && tag === tags.opener) {
      this.#state = { in: "block" };
      this.#unread ??= "";
    } else if (state.in === "block" && tag === tags.closer) {
      this.end(false);
      this.#state = { in: "text" };
    } else if (isBetween && tag === tags.parameter) {
      this.#state = { in: "key", call: state.call, held: "" };
    } else if (isBetween && (tag === tags.functionEnd || tag === tags.closer)) {
      state.call.close();
      this.#state = { in: tag === tags.closer ? "text" : "block" };
    } else if (state.in === "value" && tag === tags.parameterEnd) {
      this.#state = { in: "after value", call: state.call, held: tag };
    } else if (state.in === "value" && tag === tags.parameter) {
      this.#state = { in: "key or text", call: state.call, held: "" };
    } else {
      this.text(tag);
    }
  }

  #resumeValue({ call, held }: { call: TypedArguments; held: string }, before = ""): void {
    this.#state = { in: "value", call };
    call.write(before + held);
  }

  #readWord(state: Extract<XmlState, { held: string }>, text: string): void {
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
      this.#resumeValue({ ...state, held: `${state.held}>` }, this.#tags.parameter);
    }
    if (end + 1 < text.length) this.text(text.slice(end + 1));
  }

  /** Models sometimes omit the block's opening tag. Then only a known tool's name makes a call. */
  #openCall(name: string, isAnnounced: boolean): void {
    const tool = this.#output.findTool(name.trim());
    this.#unread = undefined;
    if (tool || isAnnounced) {
      const call = new TypedArguments(this.#output.openCall(name.trim()), tool?.parameters ?? {});
      this.#state = { in: "function", call };
    } else {
      this.#state = { in: "text" };
      this.#output.writeText(`${this.#tags.function}${name}>`);
    }
  }
}
