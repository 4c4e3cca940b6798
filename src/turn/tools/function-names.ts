import { createHash } from "node:crypto";

const MAX_NAME_LENGTH = 64;
const HASH_LENGTH = 8;

/** The function names that every provider accepts. */
export const PORTABLE_NAME = /^[\w-]{1,64}$/;

/** Replaces the characters that some provider refuses in a name, and keeps the end of a long one. */
export function portableName(name: string, maxLength = MAX_NAME_LENGTH): string {
  return name.replace(/[^\w-]/g, "_").slice(-maxLength);
}

/**
 * Gives each tool a function name of its own, for lowered and hosted tools alike. A tool is known
 * by its key, so it has the same name in the offer and in the history.
 */
export class FunctionNames {
  readonly #byKey = new Map<string, string>();
  readonly #taken: Set<string | undefined>;

  constructor(taken: (string | undefined)[] = []) {
    this.#taken = new Set(taken);
  }

  /**
   * The tool's reserved name. Otherwise the wanted name if that is portable and free, or else the
   * end of it with a hash of the key.
   */
  find(key: string, wanted: string, needsHash = false): string {
    const reserved = this.#byKey.get(key);
    if (reserved !== undefined) return reserved;

    const isUsable = (name: string) =>
      PORTABLE_NAME.test(name) && !this.#taken.has(name) && !(needsHash && name === wanted);
    const stem = portableName(wanted, MAX_NAME_LENGTH - HASH_LENGTH - 1);
    let name = wanted;
    for (let salt = 0; !isUsable(name); salt++) {
      const hash = createHash("sha256").update(`${salt}:${key}`).digest("hex");
      name = `${stem}_${hash.slice(0, HASH_LENGTH)}`;
    }
    return name;
  }

  /** Finds a name for the tool, and keeps it. */
  assign(key: string, wanted: string, needsHash = false): string {
    return this.reserve(key, this.find(key, wanted, needsHash));
  }

  /** Keeps this name for this tool, and returns it. */
  reserve(key: string, name: string): string {
    this.#byKey.set(key, name);
    this.#taken.add(name);
    return name;
  }
}
