import { createHash } from "node:crypto";
import type { Tool } from "../../../protocol/tools.ts";

const MAX_LENGTH = 128;
const ACCEPTED = /^[a-z_][\w.:-]{0,127}$/i;

/** Renames the functions whose names Gemini refuses, such as one that begins with a digit. */
export class GeminiNames {
  readonly #declared: Set<string>;
  readonly #byGeminiName: Map<string, string>;

  constructor(tools: Tool[]) {
    const names = tools.flatMap((tool) => (tool.type === "function" ? tool.name : []));
    this.#declared = new Set(names);
    this.#byGeminiName = new Map(names.map((name) => [this.toGemini(name), name]));
  }

  /** Returns the name that Gemini knows a function by, in the offer and in the history alike. */
  toGemini(name: string): string {
    if (ACCEPTED.test(name)) return name;
    const prefixed = `_${name}`;
    if (ACCEPTED.test(prefixed) && !this.#declared.has(prefixed)) return prefixed;

    const hash = createHash("sha256").update(name).digest("hex").slice(0, 8);
    const stem = prefixed.replace(/[^\w.:-]/g, "_").slice(0, MAX_LENGTH - hash.length - 1);
    return `${stem}_${hash}`;
  }

  /** Returns the name of the function that Gemini has called. An unknown name stays as it is. */
  fromGemini(name: string): string {
    return this.#byGeminiName.get(name) ?? name;
  }
}
