import { cameWithoutId, isFromModel } from "../protocol/items.ts";
import type { Entry } from "../turn/history/entry.ts";
import { type Prefix, prefixesOf } from "./input-digest.ts";
import { type ItemQuery, selectItems } from "./items.ts";
import { measure } from "./long-json.ts";
import { precompiled, type Slot } from "./precompiled.ts";
import type { Scope } from "./tables.ts";

// An agent that keeps its own history sends all of it in each turn. When a response's input begins
// with the whole input of an earlier one, that one is its `base`, and only the rest is stored.

/** A shorter input is cheaper to store than to look for. */
const MIN_LENGTH = 2048;

/** How many of the last items, and of the model's last turns, an earlier input may end before. */
const ENDS_TRIED = 4;

/** With more new items that have ids of their own, an input is stored whole. */
const MAX_NEW_IDS = 1000;

interface Sharing {
  base: number | null;
  input_digest: string | null;
  /** How many items at the start the base has. */
  shared: number;
}

export const UNSHARED: Sharing = { base: null, input_digest: null, shared: 0 };

const findBases = precompiled((db, slot: Slot<Prefix[]>) => {
  const digests = Array.from({ length: 2 * ENDS_TRIED }, (_, at) =>
    slot((prefixes) => prefixes[at]?.digest ?? ""),
  );
  return db
    .selectFrom("responses")
    .select(["seq", "input_digest"])
    .where("input_digest", "in", digests);
});

export async function shareInput(scope: Scope, input: Entry[]): Promise<Sharing> {
  if (!isLongEnough(input)) return UNSHARED;

  const prefixes = await prefixesOf(scope.tenant, input, likelyEnds(input));
  const input_digest = prefixes.at(-1)?.digest ?? null;

  const found = await longestBase(scope, prefixes);
  if (!found || (await repeatsAnId(scope, found.base, input, found.shared))) {
    return { ...UNSHARED, input_digest };
  }
  // With nothing of its own it is no base, or equal requests would make an endless chain.
  return { input_digest: found.shared < input.length ? input_digest : null, ...found };
}

async function longestBase(scope: Scope, prefixes: Prefix[]) {
  const bases = await findBases(scope, prefixes);
  for (const { length, digest } of prefixes.toReversed()) {
    const base = bases.find((each) => each.input_digest === digest);
    if (base) return { base: base.seq, shared: length };
  }
  return undefined;
}

/** Whether a later item has an id that the base gave to one that came without. */
async function repeatsAnId(scope: Scope, base: number, input: Entry[], shared: number) {
  if (!input.slice(0, shared).some(({ item }) => cameWithoutId(item))) return false;
  const ids = input.slice(shared).flatMap(({ item }) => (cameWithoutId(item) ? [] : item.id));
  if (ids.length === 0 || ids.length > MAX_NEW_IDS) return ids.length > 0;

  const holdsOne = async (items: ItemQuery) =>
    (await items.where("id", "in", ids).select("seq").limit(1).executeTakeFirst()) !== undefined;
  // The first is quick, and nearly always settles it.
  const isAnyInput = await holdsOne(selectItems(scope).where("role", "=", "input"));
  return isAnyInput && holdsOne(selectInput(scope, { seq: base }));
}

function isLongEnough(input: Entry[]): boolean {
  let length = 0;
  for (const { item } of input) {
    length += measure(item);
    if (length >= MIN_LENGTH) return true;
  }
  return false;
}

function likelyEnds(input: Entry[]): Set<number> {
  const isModels = input.map(({ item }) => isFromModel(item));
  const turns = [...isModels.keys()].filter((at) => isModels[at] && !isModels[at - 1]);
  const last = Array.from({ length: ENDS_TRIED }, (_, back) => input.length - back);
  return new Set([...turns.slice(-ENDS_TRIED), ...last]);
}

/** A response's whole input, with the part that its bases hold. */
export function selectInput(
  scope: Scope,
  response: { seq: number; base?: number | null },
): ItemQuery {
  const input = selectItems(scope).where("role", "=", "input");
  if (response.base === null) return input.where("response", "=", response.seq);

  const holders = scope.db
    .withRecursive("chain", (db) =>
      db
        .selectFrom("responses as r")
        .select(["r.seq", "r.base"])
        .where("r.seq", "=", response.seq)
        .unionAll(
          db
            .selectFrom("chain")
            .innerJoin("responses as r", "r.seq", "chain.base")
            .select(["r.seq", "r.base"]),
        ),
    )
    .selectFrom("chain")
    .select("chain.seq");
  return input.where("response", "in", holders);
}
