import { createHash } from "node:crypto";
import type { Tool } from "../protocol/tools.ts";

const MAX_LENGTH = 128;

/** Renames the functions whose names an upstream refuses, such as one that begins with a digit. */
export class AcceptedNames {
  readonly #accepts: (name: string) => boolean;
  readonly #declared: Set<string>;
  readonly #byUpstreamName: Map<string, string>;

  constructor(tools: Tool[], accepts: (name: string) => boolean) {
    const names = tools.flatMap((tool) => (tool.type === "function" ? tool.name : []));
    this.#accepts = accepts;
    this.#declared = new Set(names);
    this.#byUpstreamName = new Map(names.map((name) => [this.toUpstream(name), name]));
  }

  /** Returns the name that the upstream knows a function by, in the offer and in the history alike. */
  toUpstream(name: string): string {
    if (this.#accepts(name)) return name;
    const prefixed = `_${name}`;
    if (this.#accepts(prefixed) && !this.#declared.has(prefixed)) return prefixed;

    const hash = createHash("sha256").update(name).digest("hex").slice(0, 8);
    const stem = prefixed.replace(/[^\w-]/g, "_").slice(0, MAX_LENGTH - hash.length - 1);
    return `${stem}_${hash}`;
  }

  /** Returns the name of the function that the upstream has called. An unknown name stays as it is. */
  fromUpstream(name: string): string {
    return this.#byUpstreamName.get(name) ?? name;
  }
}
