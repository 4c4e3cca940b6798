import { createHash, type Hash } from "node:crypto";
import { isJsonObject } from "../base/json.ts";
import { cameWithoutId } from "../protocol/items.ts";
import type { Entry } from "../turn/history/entry.ts";
import { longJsonOf } from "./long-json.ts";
import { Slices } from "./slices.ts";

// Stored digests are compared with those of later releases, so both kinds here are formats.

/** It begins every digest that is written. Those of the former kind sort before it. */
export const CURRENT_MARK = "zzzzzz";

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
    if (lengths.has(at + 1)) prefixes.push(prefixOf(at + 1, hash, CURRENT_MARK));
  }
  return prefixes;
}

/** The same, of the former kind. It is no longer written, but a database may hold it. */
export async function formerPrefixesOf(tenant: string, input: Entry[], lengths: Set<number>) {
  const hash = createHash("sha512-256").update(JSON.stringify(tenant));
  const prefixes: Prefix[] = [];
  const slices = new Slices();

  for (const [at, { item, native }] of input.entries()) {
    for (const piece of longJsonOf(item)?.pieces() ?? [JSON.stringify(item)]) {
      if (slices.isSpent) await slices.next();
      hash.update(cameWithoutId(item) ? piece.replace(item.id, "") : piece);
    }
    if (native) hash.update(`+${JSON.stringify(native)}`);
    if (lengths.has(at + 1)) prefixes.push(prefixOf(at + 1, hash, ""));
  }
  return prefixes;
}

function prefixOf(length: number, hash: Hash, mark: string): Prefix {
  return { length, digest: mark + hash.copy().digest("base64url") };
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
