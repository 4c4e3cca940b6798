import { createHash } from "node:crypto";
import { sql } from "kysely";
import { cameWithoutId } from "../protocol/items.ts";
import type { Entry } from "../turn/entry.ts";
import { isFromModel } from "../turn/pair-calls.ts";
import { mapInSlices } from "./in-slices.ts";
import type { NewItem } from "./insert-items.ts";
import { type ItemQuery, selectItems } from "./items.ts";
import { precompiled } from "./precompiled.ts";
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

const findByDigest = precompiled<string, { seq: number }>((db, slot) =>
  db
    .selectFrom("responses")
    .select("seq")
    .where(
      "input_digest",
      "=",
      slot((digest) => digest),
    )
    .limit(sql.lit(1)),
);

export async function shareInput(scope: Scope, input: Entry[], rows: NewItem[]): Promise<Sharing> {
  if (rows.reduce((sum, { body }) => sum + body.length, 0) < MIN_LENGTH) return UNSHARED;

  const prefixes = (await digestsOf(scope.tenant, input, rows)).reverse();
  const input_digest = prefixes[0]?.digest ?? null;
  for (const { length, digest } of prefixes) {
    const [base] = await findByDigest(scope, digest);
    if (!base) continue;
    if (await repeatsAnId(scope, base.seq, input, length)) break;
    // With nothing of its own it is no base, or equal requests would make an endless chain.
    return {
      base: base.seq,
      input_digest: length < rows.length ? input_digest : null,
      shared: length,
    };
  }
  return { ...UNSHARED, input_digest };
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
async function digestsOf(tenant: string, input: Entry[], rows: NewItem[]) {
  const ends = likelyEnds(input);
  const hash = createHash("sha512-256").update(JSON.stringify(tenant));

  const digests = await mapInSlices(rows, ({ id, body, native }, at) => {
    // An id that we have just minted has been shown to nobody, and the base's will do as well.
    const isUnnamed = cameWithoutId(input[at]?.item);
    hash.update(isUnnamed ? body.replace(id, "") : body);
    if (native) hash.update(`+${native}`);
    return ends.has(at + 1) ? [{ length: at + 1, digest: hash.copy().digest("base64url") }] : [];
  });
  return digests.flat();
}

function likelyEnds(input: Entry[]): Set<number> {
  const isModels = input.map(({ item }) => isFromModel(item));
  const turns = isModels.flatMap((is, at) => (is && !isModels[at - 1] ? [at] : []));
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
