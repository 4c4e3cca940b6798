import { createHash } from "node:crypto";
import { isJsonObject } from "../../base/json.ts";
import { asLongJson } from "../../base/long-json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { cameWithoutId } from "../../protocol/items.ts";
import type { Entry } from "../../turn/history/entry.ts";

// Stored digests are compared with those that later releases compute, so how they are computed
// is part of the storage format and must not change.

/** Every digest begins with this. A stored digest without it is kept, but never matches. */
const DIGEST_PREFIX = "zzzzzz";

export interface PrefixDigest {
  length: number;
  digest: string;
}

/** Digests the prefixes of `input` that have the given lengths, shortest first. */
export async function digestPrefixes(tenant: string, input: Entry[], lengths: Set<number>) {
  const hash = createHash("sha256").update(serialize(tenant));
  const prefixes: PrefixDigest[] = [];
  const slicer = new TimeSlicer();

  for (const [at, { item, native }] of input.entries()) {
    // No client has seen an id that was just minted, so the base's id can stand in for it.
    const entry = [cameWithoutId(item) ? { ...item, id: "" } : item, native ?? null];

    for (const piece of asLongJson({ entry })?.pieces() ?? [serialize(entry)]) {
      if (slicer.isExhausted) await slicer.yield();
      hash.update(piece);
    }
    if (lengths.has(at + 1)) {
      prefixes.push({ length: at + 1, digest: DIGEST_PREFIX + hash.copy().digest("base64url") });
    }
  }
  return prefixes;
}

/**
 * Serializes a value so that no two values give the same text. Strings get a length prefix instead
 * of escapes, at a third of the cost of JSON. Only a string with a lone surrogate is escaped,
 * because UTF-8 would lose the surrogate.
 */
function serialize(value: unknown): string {
  if (typeof value === "string" && value.isWellFormed()) return `${value.length}"${value}`;

  let inner = "";
  if (Array.isArray(value)) {
    for (const element of value) inner += serialize(element);
    return `[${inner}]`;
  }
  if (isJsonObject(value)) {
    for (const name of Object.keys(value)) {
      if (value[name] !== undefined) inner += serialize(name) + serialize(value[name]);
    }
    return `{${inner}}`;
  }
  return `${JSON.stringify(value)},`;
}
