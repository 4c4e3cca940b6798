import { createHash } from "node:crypto";
import { cameWithoutId } from "../protocol/items.ts";
import type { Entry } from "../turn/entry.ts";
import { isFromModel } from "../turn/pair-calls.ts";
import type { NewItem } from "./insert-items.ts";
import { type ItemQuery, selectItems } from "./items.ts";
import { precompiled, type Slot } from "./precompiled.ts";
import { Slices } from "./slices.ts";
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

interface Prefix {
  length: number;
  digest: string;
}

const findBases = precompiled((db, slot: Slot<Prefix[]>) => {
  const digests = Array.from({ length: 2 * ENDS_TRIED }, (_, at) =>
    slot((prefixes) => prefixes[at]?.digest ?? ""),
  );
  return db
    .selectFrom("responses")
    .select(["seq", "input_digest"])
    .where("input_digest", "in", digests);
});

export async function shareInput(scope: Scope, input: Entry[], rows: NewItem[]): Promise<Sharing> {
  const lengthOf = ({ body }: NewItem) => (typeof body === "string" ? body.length : MIN_LENGTH);
  if (rows.reduce((sum, row) => sum + lengthOf(row), 0) < MIN_LENGTH) return UNSHARED;

  const prefixes = (await prefixesOf(scope.tenant, input, rows)).reverse();
  const bases = await findBases(scope, prefixes);
  const input_digest = prefixes[0]?.digest ?? null;

  for (const { length, digest } of prefixes) {
    const base = bases.find((each) => each.input_digest === digest);
    if (!base) continue;
    if (await repeatsAnId(scope, base.seq, input, length)) break;
    // With nothing of its own it is no base, or equal requests would make an endless chain.
    return {
      base: base.seq,
      input_digest: length < rows.length ? input_digest : null,
      shared: length,
    };
  }
  return { base: null, input_digest, shared: 0 };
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

/** Stored digests are compared with those of later releases, so this is a format. */
async function prefixesOf(tenant: string, input: Entry[], rows: NewItem[]): Promise<Prefix[]> {
  const ends = likelyEnds(input);
  const hash = createHash("sha512-256").update(JSON.stringify(tenant));
  const prefixes: Prefix[] = [];
  const slices = new Slices();

  for (const [at, { id, body, native }] of rows.entries()) {
    // An id that we have just minted has been shown to nobody, and the base's will do as well.
    const isUnnamed = cameWithoutId(input[at]?.item);
    for (const piece of typeof body === "string" ? [body] : body.pieces()) {
      if (slices.isSpent) await slices.next();
      hash.update(isUnnamed ? piece.replace(id, "") : piece);
    }
    if (native) hash.update(`+${native}`);
    if (ends.has(at + 1))
      prefixes.push({ length: at + 1, digest: hash.copy().digest("base64url") });
  }
  return prefixes;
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
