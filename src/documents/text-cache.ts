import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { TimeSlicer } from "../base/time-slicer.ts";
import { DocumentError } from "./document-error.ts";
import { type DocumentFile, type DocumentJob, documents } from "./documents.ts";

const MAX_CHARACTERS = 16_000_000;
/** Each entry counts as at least this much, which bounds their number. */
const CHARACTERS_PER_ENTRY = 1000;
const UNUSED_MS = 15 * 60_000;
const HASHED_AT_ONCE = 512 * 1024;

interface CachedText {
  /** A failure is kept too, since finding it out may have taken a worker's whole time. */
  text: string | DocumentError;
  isPdf: boolean;
}

/** Keeps the texts of the documents in prompts, so that each turn of a chain does not read them again. */
class TextCache {
  readonly #entries = new LRUCache<string, CachedText>({
    maxSize: MAX_CHARACTERS,
    sizeCalculation: ({ text }) =>
      CHARACTERS_PER_ENTRY + (typeof text === "string" ? text.length : 0),
    ttl: UNUSED_MS,
    ttlAutopurge: true,
  });

  /** The caller has to check that the file still exists. */
  find(tenant: string, id: string): CachedText | undefined {
    const key = keyOf(tenant, id);
    // A failure expires even if it is asked for, because a busy machine may have caused it.
    const updateAgeOnGet = typeof this.#entries.peek(key)?.text === "string";
    return this.#entries.get(key, { updateAgeOnGet });
  }

  readUploaded(
    { id, isPdf, ...file }: DocumentFile & { id: string; isPdf: boolean },
    job: DocumentJob,
  ) {
    return this.#read(id, isPdf, file, job);
  }

  async readInline(filename: string, base64: string, job: DocumentJob) {
    const hash = createHash("sha256").update(JSON.stringify(filename));
    const slicer = new TimeSlicer();
    for (let start = 0; start < base64.length; start += HASHED_AT_ONCE) {
      hash.update(base64.slice(start, start + HASHED_AT_ONCE));
      if (slicer.isExhausted) await slicer.yield();
    }
    return this.#read(hash.digest("hex"), false, { filename, bytes: decodeLater(base64) }, job);
  }

  async #read(id: string, isPdf: boolean, file: DocumentFile, job: DocumentJob) {
    const known = this.find(job.tenant, id);
    if (known) return known.text;

    const text = await documents.readText(file, job).catch((error: unknown) => {
      if (error instanceof DocumentError) return error;
      throw error;
    });
    this.#entries.set(keyOf(job.tenant, id), { text, isPdf });
    return text;
  }
}

/** A job may wait long for a worker, and should hold no second copy of its file meanwhile. */
function* decodeLater(base64: string) {
  yield Buffer.from(base64, "base64");
}

const keyOf = (tenant: string, id: string) => `${id} ${tenant}`;

export const textCache = new TextCache();
