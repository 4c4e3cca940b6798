import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import type { ReplyWriter } from "../../turn/backend.ts";
import type { CallFragment } from "./chunk.ts";
import { TrackedCall } from "./tracked-call.ts";

/** A `tool_calls` fragment in which null and empty fields have become undefined. */
interface NormalizedFragment {
  index: number | undefined;
  id: string | undefined;
  name: string | undefined;
  text: string;
}

interface CallTrackerOptions {
  reply: ReplyWriter;
  /**
   * The names of the functions on offer. They show whether a name is whole or still arriving in
   * pieces.
   */
  toolNames: string[];
  /** Whether a function has required parameters, so that a call without arguments is unfinished. */
  needsArguments(name: string): boolean;
  /** Each fragment holds all of its call's arguments so far. */
  isCumulative: boolean;
  /** Throws when there are too many calls. */
  checkCount(count: number): void;
  /** Builds the error for fragments that can be read in more than one way. */
  ambiguous(description: string): Error;
}

/**
 * Assembles calls from `tool_calls` fragments. No single field can be trusted: `index` may be
 * absent or always 0, and `id` may be absent, late, shared or new each time. So a fragment is
 * placed by all of them together, and by whether the arguments so far are whole.
 */
export class CallTracker {
  readonly #options: CallTrackerOptions;
  readonly #calls: TrackedCall[] = [];
  /** The call that the last fragment went to. */
  #latest: TrackedCall | undefined;
  /**
   * A finished call whose name came again without arguments: either an echo, or the start of
   * another call to that function.
   */
  #renamed: TrackedCall | undefined;
  /** A Gemini thought signature that arrived outside any call. */
  #signature: JsonObject | undefined;

  constructor(options: CallTrackerOptions) {
    this.#options = options;
  }

  get hasCalls(): boolean {
    return this.#calls.length > 0;
  }

  /** Whether a call's arguments have begun and not ended, or are required and have not come. */
  get hasUnfinished(): boolean {
    return this.#calls.some(
      (call) =>
        call.state === "partial" ||
        ((call.state === "empty" || call.holdsPlaceholder) &&
          this.#options.needsArguments(call.name)),
    );
  }

  add({ index, id, function: call, extra_content }: CallFragment): void {
    const fragment = {
      index: index ?? undefined,
      id: id || undefined,
      name: call?.name || undefined,
      text: call?.arguments ?? "",
    };
    if (!fragment.id && !fragment.name && !fragment.text) {
      const signed = this.#calls.findLast((each) => index != null && each.indexes.has(index));
      if (signed) signed.extraContent ??= extra_content;
      else if (extra_content) this.sign(extra_content);
      return;
    }

    const target = this.#place(fragment);
    if (fragment.index !== undefined) target.indexes.add(fragment.index);
    if (fragment.id) target.ids.add(fragment.id);
    if (fragment.name) target.name = this.#extendedName(target, fragment.name) ?? target.name;
    target.extraContent ??= extra_content;
    this.#append(target, fragment.text);

    this.#latest = target;
    this.#send(target);
  }

  /**
   * Keeps a thought signature that Gemini sent in a delta of its own. Gemini expects it back on the
   * first call.
   */
  sign(extra: JsonObject): void {
    if (isJsonObject(extra.google) && extra.google.thought_signature) this.#signature ??= extra;
  }

  /**
   * Closes every call. If the reply `wasCut`, a call whose name had not arrived is dropped and is
   * no error.
   */
  close(wasCut: boolean): void {
    const { reply, ambiguous } = this.#options;
    const [first] = this.#calls;
    if (first) first.extraContent ??= this.#signature;

    for (const call of this.#calls) {
      if (call.looksCumulative && !wasCut) {
        throw ambiguous(
          `each fragment for ${quote(call.name)} repeats the one before. If that is this ` +
            "upstream's way, set 'cumulative_arguments: true' on it",
        );
      }
      if (call.name !== "") {
        if (call.ids.size === 0) reply.repaired("call_id_missing");
        // A last `{}` may have been the placeholder for arguments that the cut kept from coming.
        call.close(reply, !(wasCut && call === this.#latest && call.holdsPlaceholder));
      } else if (!wasCut) {
        throw ambiguous(
          `a call came without a function's name, with the arguments ${quote(call.text)}`,
        );
      }
    }
  }

  #place(fragment: NormalizedFragment): TrackedCall {
    const header = this.#headerFor(fragment);
    if (header) return header;

    const candidate = this.#candidateFor(fragment);
    if (!candidate) return this.#open(fragment);

    const name = fragment.name ?? (this.#renamed === candidate ? candidate.name : undefined);
    this.#renamed = undefined;
    if (name === undefined || candidate.name === "") return candidate;

    const hasNewId = isNewId(fragment.id, candidate);
    if (name === candidate.name) {
      return this.#repeatsName(candidate, fragment, hasNewId)
        ? candidate
        : this.#open({ ...fragment, name });
    }
    if (!hasNewId && this.#extendedName(candidate, name)) return candidate;

    const isUnfinished =
      candidate.state === "partial" ||
      (candidate.state === "empty" && this.#options.needsArguments(candidate.name));
    if (isUnfinished && fragment.id !== undefined && candidate.ids.has(fragment.id)) {
      throw this.#options.ambiguous(
        `one call was named ${quote(candidate.name)}, then ${quote(name)}`,
      );
    }
    return this.#open(fragment);
  }

  /** The call just opened, if this fragment brings its arguments under another id or index. */
  #headerFor({ index, id, name, text }: NormalizedFragment): TrackedCall | undefined {
    const call = this.#latest;
    if (call?.state !== "empty" || name !== call.name || /^\s*(\{\})?$/.test(text))
      return undefined;
    if (index === undefined || id === undefined || call.ids.size === 0) return undefined;
    if (!call.indexes.has(index) && !call.ids.has(id)) return undefined;
    if (this.#calls.some((each) => each.indexes.has(index) && each.ids.has(id))) return undefined;

    if (this.#options.needsArguments(call.name)) return call;
    throw this.#options.ambiguous(`${quote(call.name)} was called either once or twice`);
  }

  /** The call that a fragment would continue, going by its index and id. */
  #candidateFor({ index, id, name, text }: NormalizedFragment): TrackedCall | undefined {
    const withId = id === undefined ? [] : this.#calls.filter((call) => call.ids.has(id));
    if (index === undefined) return withId.at(-1) ?? this.#latest;

    const exact = withId.findLast((call) => call.indexes.has(index));
    if (exact) return exact;

    // A unique id takes precedence over the index, unless a name suggests that calls share the id.
    if (withId.length === 1 && name === undefined) return withId[0];

    const atIndex = this.#calls.findLast((call) => call.indexes.has(index));
    if (atIndex) return this.#latest?.indexes.has(index) ? this.#latest : atIndex;
    if (id !== undefined || name !== undefined) return undefined;

    // These are bare arguments at a new index. Either the index counts fragments, or a name is
    // still to come.
    const unfinished = this.#calls.filter((call) => call.state !== "whole");
    if (text === "" || unfinished.length !== 1) return undefined;
    this.#options.reply.repaired("call_index_changed");
    return unfinished[0];
  }

  /** Whether a fragment with the call's own name continues it, or calls the function again. */
  #repeatsName(call: TrackedCall, { id, text }: NormalizedFragment, hasNewId: boolean): boolean {
    const startsObject = text.trimStart().startsWith("{");

    if (hasNewId) {
      if (call.state !== "partial" || startsObject || text === "") return false;
      // Every fragment has an id of its own, so an earlier empty call may be this one's header.
      if (this.#calls.some((other) => other.name === call.name && other.state === "empty")) {
        throw this.#options.ambiguous(`the fragments for ${quote(call.name)} each have a new id`);
      }
      return true;
    }
    if (call.state !== "whole") return true;

    if (text.trim() === "") {
      this.#renamed = call;
      return true;
    }
    const isRepeat = call.isRepeatedBy(text);
    if (isRepeat && (id !== undefined || call.ids.size > 0)) return true;
    if (isRepeat || ((call.holdsPlaceholder || text === "{}") && call.ids.size > 0)) {
      throw this.#options.ambiguous(`${quote(call.name)} was called either once or twice`);
    }
    return false;
  }

  #open({ index, id, name }: NormalizedFragment): TrackedCall {
    const { reply } = this.#options;
    if (index === undefined) reply.repaired("call_index_missing");
    else if (this.#calls.some((call) => call.indexes.has(index))) {
      reply.repaired("call_index_reused");
    }
    if (id && this.#calls.some((call) => call.ids.has(id))) reply.repaired("call_id_reused");

    const call = new TrackedCall();
    call.name = name ?? "";
    this.#options.checkCount(this.#calls.push(call));
    return call;
  }

  /**
   * Returns the call's name extended by this piece, if the piece belongs to a name that is still
   * arriving.
   */
  #extendedName(call: TrackedCall, piece: string): string | undefined {
    if (call.name === "") return piece;
    if (call.isAnnounced || piece === call.name) return undefined;

    const { toolNames } = this.#options;
    // A whole name after a whole name is the next call.
    if (toolNames.includes(call.name) && toolNames.includes(piece)) return undefined;

    const name = piece.startsWith(call.name) ? piece : call.name + piece;
    return toolNames.some((tool) => tool.startsWith(name)) ? name : undefined;
  }

  #append(call: TrackedCall, text: string): void {
    if (call.state === "partial" && this.#options.isCumulative && text !== "") {
      if (!text.startsWith(call.text)) {
        throw this.#options.ambiguous(`${quote(text)} does not continue ${quote(call.text)}`);
      }
      if (!call.wasCumulative) this.#options.reply.repaired("arguments_cumulative");
      call.wasCumulative = true;
      call.append(text.slice(call.text.length));
    } else if (call.state !== "whole" || isStrayText(call, text)) {
      call.append(text);
    } else if (call.isRepeatedBy(text)) {
      this.#options.reply.repaired("arguments_repeated");
    } else if (text.trim() !== "") {
      if (!call.holdsPlaceholder) {
        const description = `${quote(text)} came after the whole arguments of ${quote(call.name)}`;
        throw this.#options.ambiguous(description);
      }
      this.#options.reply.repaired("arguments_repeated");
      call.dropPlaceholder();
      call.append(text);
    }
  }

  /** Calls are announced in the order of their arrival, each once its name is certain. */
  #send(target: TrackedCall): void {
    const { reply, toolNames } = this.#options;
    if (target.isAnnounced) {
      target.send(reply);
      return;
    }

    for (const call of this.#calls) {
      const mayGrow = toolNames.some((tool) => tool !== call.name && tool.startsWith(call.name));
      if (call.name === "" || (mayGrow && call.text === "" && !call.isAnnounced)) return;
      call.send(reply);
    }
  }
}

/**
 * Whether text after whole arguments can begin no others, as an extra brace or the end of a code
 * fence cannot. It is then the model's mistake, which the pipeline mends or rejects.
 */
function isStrayText(call: TrackedCall, text: string): boolean {
  return (call.holdsPlaceholder ? /^\s*[}\]]/ : /^\s*[^\s{]/).test(text);
}

function isNewId(id: string | undefined, call: TrackedCall): boolean {
  return id !== undefined && call.ids.size > 0 && !call.ids.has(id);
}
