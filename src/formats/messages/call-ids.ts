import { createHash } from "node:crypto";
import { MAX_ID_LENGTH } from "../../protocol/ids.ts";
import type { Call } from "../../protocol/items.ts";
import type { NativeState } from "../../turn/history/entry.ts";
import type { FormatQuirks } from "../quirks.ts";

/** The rules for call ids under one value of the `call_ids` setting. */
interface IdStyle {
  /** Whether the upstream accepts this id, which it issued itself. */
  takesOwn(id: string): boolean;
  /** Matches the ids from other sources that the upstream accepts. */
  foreign: RegExp;
  /** Makes a new id. `count` is the number of earlier calls, or higher after a collision. */
  make(call: Call, count: number): string;
  /** The upstream's own ids restart in each turn, and it expects them back all the same. */
  recurs?: true;
}

const NINE_CHARACTERS = /^[a-zA-Z0-9]{9}$/;
const NUMBERED = /^functions\.[\w.-]+:\d+$/;

const hashOf = (call: Call, salt: number) =>
  createHash("sha256").update(`${salt}:${call.call_id}`).digest("hex");

const STYLES: Record<FormatQuirks["call_ids"], IdStyle> = {
  native: {
    // Some providers issue longer ids than they accept.
    takesOwn: (id) => id.length <= MAX_ID_LENGTH,
    // OpenAI's Chat Completions has the lowest limit.
    foreign: /^[\w-]{1,40}$/,
    make: (call, count) => `call_${hashOf(call, count).slice(0, 24)}`,
  },
  nine_characters: {
    takesOwn: (id) => NINE_CHARACTERS.test(id),
    foreign: NINE_CHARACTERS,
    make: (call, count) => hashOf(call, count).slice(0, 9),
  },
  numbered: {
    takesOwn: (id) => id.length <= 2 * MAX_ID_LENGTH,
    foreign: NUMBERED,
    make: (call, count) => `functions.${call.name}:${count}`,
    recurs: true,
  },
};

/**
 * Chooses the id that an upstream sees for each call of a history, in order. It prefers the id that
 * the upstream issued, then the public id, then a new one. Each choice depends only on earlier
 * calls, so the prompt's prefix is the same in the next turn and stays cached.
 */
export class CallIdAssigner {
  readonly #style: IdStyle;
  readonly #taken = new Set<string>();
  readonly #takenInTurn = new Set<string>();
  #count = 0;

  constructor(style: FormatQuirks["call_ids"]) {
    this.#style = STYLES[style];
  }

  beginTurn(): void {
    this.#takenInTurn.clear();
  }

  name(call: Call, native: NativeState | undefined): string {
    const id = this.#choose(call, native?.callId);
    this.#taken.add(id);
    this.#takenInTurn.add(id);
    this.#count++;
    return id;
  }

  #choose(call: Call, own: string | undefined): string {
    const { takesOwn, foreign, make, recurs } = this.#style;
    if (own && takesOwn(own) && !(recurs ? this.#takenInTurn : this.#taken).has(own)) return own;
    if (foreign.test(call.call_id) && !this.#taken.has(call.call_id)) return call.call_id;

    for (; ; this.#count++) {
      const id = make(call, this.#count);
      if (!this.#taken.has(id)) return id;
    }
  }
}
