import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  randomBytes,
  timingSafeEqual,
} from "node:crypto";
import { JsonNesting } from "../../base/json.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { Item } from "../../protocol/items.ts";
import { type MemoryAccount, sizeInMemory } from "../memory.ts";
import type { Entry, NativeState } from "./entry.ts";

/**
 * The contents of a reasoning item's `encrypted_content`. Clients keep it, so it is a stored
 * format.
 */
export interface Sealed {
  /** The item's public id, which clients may strip or change. */
  id: string;
  native: NativeState;
  /** The reasoning itself, for clients that send back nothing else. */
  text?: string;
}

/** The contents of a compaction item's `encrypted_content`. This is a stored format too. */
export interface Compacted {
  summary: string;
  /** The system and developer messages, and the tools, of the summarised history. */
  standing: Item[];
  /** The end of the history, verbatim. Absent if the client chooses what it keeps. */
  latest?: Entry[];
  /** The async calls of the summarised part that a later output may still answer. */
  open?: Item[];
}

export const SEAL_KEY_BYTES = 32;

/**
 * `purpose` is authenticated together with the tenant, so one kind cannot be opened as the other.
 */
interface SealFormat {
  version: string;
  purpose: string;
}

const REASONING: SealFormat = { version: "cs1.", purpose: "" };
const COMPACTION: SealFormat = { version: "cc1.", purpose: "\0compaction" };

/** Whether a text has the form of sealed reasoning. Only `Seal.open` tells whether it is genuine. */
export function isSealedReasoning(text: string): boolean {
  return text.startsWith(REASONING.version);
}

/** A compaction is parsed in one step. Its instructions, tools and latest turns have far fewer. */
const MAX_COMPACTED_VALUES = 400_000;

function countCompactedValues(json: string, advice: string): number {
  const { values } = new JsonNesting().feed(json);
  if (values <= MAX_COMPACTED_VALUES) return values;
  const message = `A compaction item may hold ${MAX_COMPACTED_VALUES} JSON values. ${advice}`;
  throw new ApiError("limitExceeded", message, { param: "input" });
}

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts and signs what clients carry for Callsign. It works for one tenant only. */
export class Seal {
  readonly #key: Buffer;
  readonly #tenant: string;

  readonly #memory: MemoryAccount | undefined;

  constructor(key: Buffer, tenant: string, memory?: MemoryAccount) {
    this.#memory = memory;
    this.#key = key;
    this.#tenant = tenant;
  }

  close(sealed: Sealed): string {
    return this.#encrypt(JSON.stringify(sealed), REASONING);
  }

  /** Returns undefined for anything that this key did not seal for this tenant. */
  open(text: string): Sealed | undefined {
    const json = this.#decrypt(text, REASONING);
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Refuses what `openCompacted` would, so that no history is left with an item that cannot open. */
  closeCompacted(compacted: Compacted): string {
    const json = JSON.stringify(compacted);
    countCompactedValues(json, "The instructions and the latest turn have more.");
    return this.#encrypt(json, COMPACTION);
  }

  /** A compaction holds items of the client's, which the limits on a body have not seen. */
  openCompacted(text: string): Compacted | undefined {
    const json = this.#decrypt(text, COMPACTION);
    if (json === undefined) return undefined;

    const values = countCompactedValues(json, "Start anew.");
    if (this.#memory?.tryReserve(sizeInMemory(0, values)) === false) {
      throw this.#memory.refuse();
    }
    return JSON.parse(json);
  }

  /**
   * Makes an id that holds a signature of `subject`, so that it can be verified without storage.
   */
  signId(prefix: string, subject: string, nonce = randomBytes(8).toString("hex")): string {
    const signed = JSON.stringify(["voucher", this.#tenant, prefix, nonce, subject]);
    const signature = createHmac("sha256", this.#key).update(signed).digest("hex");
    return `${prefix}_${nonce}${signature.slice(0, 32)}`;
  }

  isSignedId(id: string, prefix: string, subject: string): boolean {
    const nonce = id.slice(prefix.length + 1, prefix.length + 17);
    const [given, right] = [Buffer.from(id), Buffer.from(this.signId(prefix, subject, nonce))];
    return given.length === right.length && timingSafeEqual(given, right);
  }

  #encrypt(json: string, { version, purpose }: SealFormat): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key, nonce).setAAD(
      Buffer.from(this.#tenant + purpose),
    );
    const secret = [cipher.update(json), cipher.final()];
    return version + Buffer.concat([nonce, cipher.getAuthTag(), ...secret]).toString("base64url");
  }

  #decrypt(text: string, { version, purpose }: SealFormat): string | undefined {
    if (!text.startsWith(version)) return undefined;
    const bytes = Buffer.from(text.slice(version.length), "base64url");
    const secretAt = NONCE_BYTES + TAG_BYTES;

    try {
      const nonce = bytes.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv(CIPHER, this.#key, nonce, { authTagLength: TAG_BYTES })
        .setAAD(Buffer.from(this.#tenant + purpose))
        .setAuthTag(bytes.subarray(NONCE_BYTES, secretAt));
      const plain = [decipher.update(bytes.subarray(secretAt)), decipher.final()];
      return Buffer.concat(plain).toString();
    } catch {
      return undefined;
    }
  }
}
