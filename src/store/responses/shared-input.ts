import { estimateLength } from "../../base/long-json.ts";
import { cameWithoutId, isFromModel } from "../../protocol/items.ts";
import type { Entry } from "../../turn/history/entry.ts";
import { type ItemQuery, selectItems } from "../items/items.ts";
import { type Bind, precompiled } from "../sql/precompiled.ts";
import type { Scope } from "../sql/tables.ts";
import { digestPrefixes, type PrefixDigest } from "./input-digest.ts";

// An agent that keeps its own history sends all of it in each turn. When a response's input begins
// with the whole input of an earlier response, that one becomes its `base`, and only the rest of
// the input is stored.

/** An input shorter than this is cheaper to store again than to look up. */
const MIN_LENGTH = 2048;

/** How many prefixes are tried at the last items, and how many at the model's last turns. */
const PREFIXES_TRIED = 4;

/** An input is stored whole if more new items than this have client-given ids to check. */
const MAX_NEW_IDS = 1000;

interface InputSharing {
  base: number | null;
  input_digest: string | null;
  /** How many leading items of the input the base already holds. */
  shared: number;
}

export const UNSHARED: InputSharing = { base: null, input_digest: null, shared: 0 };

const findBases = precompiled((db, bind: Bind<PrefixDigest[]>) => {
  const digests = Array.from({ length: 2 * PREFIXES_TRIED }, (_, at) =>
    bind((prefixes) => prefixes[at]?.digest ?? ""),
  );
  return db
    .selectFrom("responses")
    .select(["seq", "input_digest"])
    .where("input_digest", "in", digests);
});

/** Finds the stored response that holds the longest prefix of `input`, if there is one. */
export async function shareInput(scope: Scope, input: Entry[]): Promise<InputSharing> {
  if (!isLongEnough(input)) return UNSHARED;

  const prefixes = await digestPrefixes(scope.tenant, input, likelyPrefixLengths(input));
  const input_digest = prefixes.at(-1)?.digest ?? null;

  const found = await longestBase(scope, prefixes);
  if (!found || (await repeatsAnId(scope, found.base, input, found.shared))) {
    return { ...UNSHARED, input_digest };
  }
  // A response with no input of its own gets no digest, or identical requests would form an ever
  // longer chain of bases.
  return { input_digest: found.shared < input.length ? input_digest : null, ...found };
}

async function longestBase(scope: Scope, prefixes: PrefixDigest[]) {
  const bases = await findBases(scope, prefixes);
  for (const { length, digest } of prefixes.toReversed()) {
    const base = bases.find((each) => each.input_digest === digest);
    if (base) return { base: base.seq, shared: length };
  }
  return undefined;
}

/** Tells whether a new item reuses an id that the base minted for an item sent without one. */
async function repeatsAnId(scope: Scope, base: number, input: Entry[], shared: number) {
  if (!input.slice(0, shared).some(({ item }) => cameWithoutId(item))) return false;
  const ids = input.slice(shared).flatMap(({ item }) => (cameWithoutId(item) ? [] : item.id));
  if (ids.length === 0 || ids.length > MAX_NEW_IDS) return ids.length > 0;

  const holdsOne = async (items: ItemQuery) =>
    (await items.where("id", "in", ids).select("seq").limit(1).executeTakeFirst()) !== undefined;
  // Searching all of the tenant's input is quicker than following bases, and nearly always enough.
  const isAnyInput = await holdsOne(selectItems(scope).where("role", "=", "input"));
  return isAnyInput && holdsOne(selectInput(scope, { seq: base }));
}

function isLongEnough(input: Entry[]): boolean {
  let length = 0;
  for (const { item } of input) {
    length += estimateLength(item);
    if (length >= MIN_LENGTH) return true;
  }
  return false;
}

/** Returns the lengths at which an earlier request's input has most likely ended. */
function likelyPrefixLengths(input: Entry[]): Set<number> {
  const fromModel = input.map(({ item }) => isFromModel(item));
  const turns = [...fromModel.keys()].filter((at) => fromModel[at] && !fromModel[at - 1]);
  const last = Array.from({ length: PREFIXES_TRIED }, (_, back) => input.length - back);
  return new Set([...turns.slice(-PREFIXES_TRIED), ...last]);
}

/** Selects a response's whole input, including the part that its bases hold. */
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
