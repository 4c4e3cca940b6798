import { type CallReader, type CallSink, type CallSyntax, MAX_NAME_LENGTH } from "./call-reader.ts";
import { FunctionElement, type ParameterTags } from "./function-element.ts";

export interface XmlTags extends ParameterTags {
  /** The tags of the block that holds one or more calls. */
  block?: { opener: string; closer: string };
  /** Tags around each call inside the block: `opener`, a word, `separator`, the call, `closer`. */
  wrapper?: { opener: string; word: string; separator: string; closer: string };
  /**
   * The start of a tag that goes on with the function's name and ">". Without a `block` it is a
   * whole tag, and the name runs up to the next one.
   */
  function: string;
  functionEnd: string;
}

/** The tags of `<invoke name="f"><parameter name="key">…`, whose names all begin with `prefix`. */
export function invokeTags(prefix: string): XmlTags {
  return {
    function: `<${prefix}invoke name=`,
    functionEnd: `</${prefix}invoke>`,
    parameter: `<${prefix}parameter name=`,
    parameterEnd: `</${prefix}parameter>`,
  };
}

/** Calls in XML-like tags, with an element of unescaped text for each argument. */
export function xmlParameters(tags: XmlTags): CallSyntax {
  const { block, wrapper, key, functionEnd, parameter, parameterEnd } = tags;
  const openers = [block?.opener, wrapper?.opener, tags.function].flatMap((tag) => tag ?? []);
  const others = [block?.closer, wrapper?.separator, wrapper?.closer, key?.end, key?.value];
  return {
    tags: [...openers, functionEnd, parameter, parameterEnd, ...others.flatMap((tag) => tag ?? [])],
    openers,
    bare: block ? undefined : { opener: tags.function, afterName: [parameter, `\n${parameter}`] },
    openReader: (sink) => new XmlReader(sink, tags),
  };
}

/** Matches what may still become a function's name, and captures the name once it has ended. */
const NAME_SO_FAR = /^\n?["']?(?:(\w[^\s"']*)["'\s]\s*\/?|\w[^\s"']*)?$/;
/** Matches a name in quotes, and the slash of an element without content: `<invoke name="f"/>`. */
const QUOTED_NAME = /^(["'])(.*)\1\s*(\/?)$/;

type XmlState =
  | { in: "text" | "block" }
  | { in: "name"; held: string; isAnnounced: boolean }
  | { in: "function"; element: FunctionElement };

class XmlReader implements CallReader {
  readonly #sink: CallSink;
  readonly #tags: XmlTags;
  #state: XmlState = { in: "text" };
  /** The text of a block or a wrapper that has not yet named a function, less blanks. */
  #unread: string | undefined;
  #isInWrapper = false;
  /** The last call's closing tags may have been part of a value, so only the block's can end it. */
  #needsBlockCloser = false;
  /** The last tag, as long as only whitespace has followed it. */
  #lastTag: string | undefined;

  constructor(sink: CallSink, tags: XmlTags) {
    this.#sink = sink;
    this.#tags = tags;
  }

  get isOutsideMarkup(): boolean {
    return this.#state.in === "text";
  }

  text(text: string): void {
    if (text.trim() !== "") this.#lastTag = undefined;
    const state = this.#state;
    if (state.in === "function") {
      state.element.text(text);
    } else if (state.in === "name") {
      this.#readName(state, text);
    } else if (this.#unread === undefined) {
      this.#sink.writeText(text);
    } else {
      this.#unread += text.replace(/\s+/g, "");
      const word = this.#tags.wrapper?.word ?? "";
      if (this.#unread.length > word.length || !word.startsWith(this.#unread)) {
        this.#sink.tolerate("malformed");
      }
    }
  }

  tag(tag: string, isMarker: boolean): void {
    const before = this.#state;
    if (before.in === "name" && !this.#tags.block) this.#openCall(before);

    const state = this.#state;
    if (state.in === "function") this.#readInnerTag(state.element, tag, isMarker);
    else if (state.in === "name") this.text(tag);
    else this.#readOuterTag(tag);
    this.#lastTag = tag;
  }

  end(wasCut: boolean): void {
    const state = this.#state;
    if (state.in === "name" && !state.isAnnounced) {
      this.#sink.writeText(this.#tags.function + state.held);
    }
    if (wasCut) return;
    if (this.#unread !== undefined) this.#sink.refuse(this.#unread);
    if (state.in === "name" && state.isAnnounced) this.#sink.refuse(state.held);
    if (state.in === "function" || this.#isInWrapper || this.#needsBlockCloser)
      this.#sink.tolerate("malformed");
    if (state.in !== "function") return;
    if (!state.element.isAfterArgument) this.#sink.refuse(`${this.#tags.functionEnd} is missing`);
    state.element.close();
  }

  #readOuterTag(tag: string): void {
    const { block, wrapper } = this.#tags;
    const isInBlock = this.#state.in === "block";

    if (tag === this.#tags.function) {
      this.#state = { in: "name", held: "", isAnnounced: isInBlock || !block };
    } else if (tag === block?.opener || tag === wrapper?.opener) {
      this.#state = { in: "block" };
      this.#unread ??= "";
      this.#isInWrapper = tag === wrapper?.opener;
    } else if (isInBlock && tag === block?.closer) {
      this.#needsBlockCloser = false;
      this.end(false);
      this.#state = { in: "text" };
    } else if (isInBlock && tag === wrapper?.closer && this.#unread === undefined) {
      this.#isInWrapper = false;
    } else if (!this.#isInWrapper || tag !== wrapper?.separator) {
      this.text(tag);
    }
  }

  #readInnerTag(element: FunctionElement, tag: string, isMarker: boolean): void {
    const { block, functionEnd } = this.#tags;
    if (!element.isInJsonString && this.#overrunsCall(element, tag, isMarker)) {
      if (element.isInValue) this.#sink.tolerate("markup_in_value");
      this.#sink.refuse(`${tag} inside of a call that is still open`);
    }

    if (element.canClose && (tag === functionEnd || tag === block?.closer)) {
      if (tag !== functionEnd) this.#sink.tolerate("malformed");
      this.#needsBlockCloser = block !== undefined && tag === functionEnd && element.mayBeInValue;
      element.close();
      this.#state = { in: block && tag === functionEnd ? "block" : "text" };
    } else {
      element.tag(tag);
    }
  }

  /** Whether the model has left a call without closing it. Reading on would merge two calls. */
  #overrunsCall(element: FunctionElement, tag: string, isMarker: boolean): boolean {
    const { block, functionEnd, parameterEnd } = this.#tags;
    const { opener, closer } = block ?? { opener: this.#tags.function, closer: functionEnd };
    if (tag === closer) return isMarker && !element.canClose;
    if (tag === opener && isMarker) return true;

    // After one of these, a function's tag begins another call, and is no part of a value.
    const boundaries = [opener, closer, functionEnd, parameterEnd];
    return tag === this.#tags.function && boundaries.includes(this.#lastTag ?? "");
  }

  #readName(state: Extract<XmlState, { in: "name" }>, text: string): void {
    const end = this.#tags.block ? text.indexOf(">") : -1;
    state.held += end === -1 ? text : text.slice(0, end);

    const match = state.held.length > MAX_NAME_LENGTH ? null : NAME_SO_FAR.exec(state.held);
    if (!match || (match[1] && !this.#sink.findTool(match[1]))) this.#sink.tolerate("malformed");
    if (end === -1) return;

    this.#openCall(state);
    if (end + 1 < text.length) this.text(text.slice(end + 1));
  }

  /** Models sometimes omit the block's opening tag. Then only a known tool's name makes a call. */
  #openCall({ held, isAnnounced }: Extract<XmlState, { in: "name" }>): void {
    const [, , name = held.trim(), slash] = QUOTED_NAME.exec(held.trim()) ?? [];
    this.#unread = undefined;
    if (isAnnounced || this.#sink.findTool(name)) {
      this.#state = { in: "function", element: new FunctionElement(this.#sink, this.#tags, name) };
      if (slash) this.tag(this.#tags.functionEnd, false);
    } else {
      this.#state = { in: "text" };
      this.#sink.writeText(`${this.#tags.function}${held}>`);
    }
  }
}
