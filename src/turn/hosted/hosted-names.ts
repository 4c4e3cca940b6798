import type { Tool } from "../../protocol/tools.ts";
import type { Context } from "../pair-calls.ts";
import { keyOf, TOP_LEVEL, toolsKnownTo } from "../tools/list-tools.ts";
import { freeName } from "../tools/lowering/toolbox.ts";

const SEARCH = "web_search";
const PREFIX = "mcp__";

/** A declared server has no longer label. One in a replayed item may. */
const MAX_LABEL_LENGTH = 64;

/**
 * Names the functions that stand for the tools that Callsign runs, in the offer and in the history
 * alike. No two of them share a name, and none takes the name of one of the client's own tools.
 */
export class HostedNames {
  readonly #declared: Tool[];
  readonly #context: Context;
  readonly #byKey = new Map<string, string>();
  #known: { taken: Set<string | undefined>; labels: Set<unknown> } | undefined;

  constructor(declared: Tool[], context: Context) {
    this.#declared = declared;
    this.#context = context;
  }

  get search(): string {
    return this.#name(SEARCH, SEARCH, false);
  }

  /** The function for a tool of the MCP server with this label. */
  ofTool(label: string, name: string): string {
    const key = keyOf({ type: "function", namespace: PREFIX + label, name });
    const wanted = `${PREFIX}${label}__${name}`;
    return this.#byKey.get(key) ?? this.#name(key, wanted, this.#extendsAnother(label));
  }

  #name(key: string, wanted: string, needsSuffix: boolean): string {
    const { taken } = this.#read();
    const isTaken = (name: string) => taken.has(name) || (needsSuffix && name === wanted);
    const name = this.#byKey.get(key) ?? freeName(wanted, key, isTaken);
    this.#byKey.set(key, name);
    taken.add(name);
    return name;
  }

  /**
   * Any name of server `a__b` could also be one of server `a`, so the longer label always gets a
   * suffix. If the first to ask kept the name, it would change between turns and spoil the cache.
   */
  #extendsAnother(label: string): boolean {
    const { labels } = this.#read();
    const separators = [...`${label.slice(0, MAX_LABEL_LENGTH)}_`.matchAll(/_(?=_)/g)];
    return separators.some(({ index }) => labels.has(label.slice(0, index)));
  }

  /** Most turns have no hosted tool, so the client's tools are read only when a name is needed. */
  #read() {
    if (this.#known) return this.#known;
    const own = toolsKnownTo(this.#declared, this.#context);
    const topLevel = own.filter(({ namespace = TOP_LEVEL }) => namespace === TOP_LEVEL);
    this.#known = {
      taken: new Set(topLevel.map(({ name }) => name)),
      labels: new Set(this.#declared.map((tool) => tool.server_label)),
    };
    return this.#known;
  }
}
