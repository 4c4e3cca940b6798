import { createHash } from "node:crypto";
import { isJsonObject } from "../base/json.ts";
import { cameWithoutId } from "../protocol/items.ts";
import type { Entry } from "../turn/history/entry.ts";
import { longJsonOf } from "./long-json.ts";
import { Slices } from "./slices.ts";

// Stored digests are compared with those that later releases compute, so how they are computed
// is part of the storage format and must not change.

/** Every digest begins with this. A stored digest without it is kept, but never matches. */
const DIGEST_PREFIX = "zzzzzz";

export interface Prefix {
  length: number;
  digest: string;
}

/** The digests of an input's first items, for each of these numbers of them, shortest first. */
export async function prefixesOf(tenant: string, input: Entry[], lengths: Set<number>) {
  const hash = createHash("sha256").update(spell(tenant));
  const prefixes: Prefix[] = [];
  const slices = new Slices();

  for (const [at, { item, native }] of input.entries()) {
    // An id that we have just minted has been shown to nobody, and the base's will do as well.
    const entry = [cameWithoutId(item) ? { ...item, id: "" } : item, native ?? null];

    for (const piece of longJsonOf({ entry })?.pieces() ?? [spell(entry)]) {
      if (slices.isSpent) await slices.next();
      hash.update(piece);
    }
    if (lengths.has(at + 1)) {
      prefixes.push({ length: at + 1, digest: DIGEST_PREFIX + hash.copy().digest("base64url") });
    }
  }
  return prefixes;
}

/**
 * A text that no other value has. Strings are counted and not escaped, which is a third of the
 * cost of JSON. Only one with half a character needs escaping, as UTF-8 would lose that half.
 */
function spell(value: unknown): string {
  if (typeof value === "string" && value.isWellFormed()) return `${value.length}"${value}`;

  let inner = "";
  if (Array.isArray(value)) {
    for (const element of value) inner += spell(element);
    return `[${inner}]`;
  }
  if (isJsonObject(value)) {
    for (const name of Object.keys(value)) {
      if (value[name] !== undefined) inner += spell(name) + spell(value[name]);
    }
    return `{${inner}}`;
  }
  return `${JSON.stringify(value)},`;
}
