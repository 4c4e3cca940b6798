import { basename } from "node:path";
import { LRUCache } from "lru-cache";
import { identifiesFamily } from "../../formats/families/registry.ts";
import type { Format } from "../../formats/format.ts";
import { loadHarmony } from "../../formats/harmony/harmony-format.ts";
import type { Engine, ServedModel } from "./engine.ts";
import type { TokenUpstream } from "./settings.ts";
import type { TemplateCache } from "./template-cache.ts";

/**
 * How long a description is cached. An engine may be restarted with another model or window at any
 * time.
 */
const DESCRIPTION_TTL_MS = 30_000;

const GPT_OSS = /gpt[-_]?oss/i;

/** Finds out which models one engine serves, and which prompt format each of them uses. */
export class ModelCatalog {
  readonly #upstream: TokenUpstream;
  readonly #engine: Engine;
  readonly #templates: TemplateCache;
  readonly #description = new LRUCache<"models", ServedModel[]>({
    max: 1,
    ttl: DESCRIPTION_TTL_MS,
    fetchMethod: () => this.#engine.describe(),
  });

  constructor(upstream: TokenUpstream, engine: Engine, templates: TemplateCache) {
    this.#upstream = upstream;
    this.#engine = engine;
    this.#templates = templates;
  }

  async listNames(): Promise<string[]> {
    return (await this.#describe()).map(({ name }) => name);
  }

  async windowOf(name: string): Promise<number | undefined> {
    return this.#upstream.contextWindow ?? (await this.#served(name).catch(() => {}))?.window;
  }

  async find(name: string): Promise<{ model: ServedModel; format: Format }> {
    const { format, tokenizer = "" } = this.#upstream.tokens;
    const model = await this.#served(name);

    // A client may call a model anything, so its name is used only if no other name identifies a
    // family.
    const own = [model.name, model.path ?? "", basename(tokenizer)];
    const names = own.some((each) => identifiesFamily(basename(each))) ? own : [name, ...own];
    if (format ? format === "harmony" : this.#isGptOss(model, names)) {
      // Harmony has its own stop ids. One more from the engine could end a reply after its
      // reasoning.
      return { model: { ...model, stopIds: [] }, format: await loadHarmony() };
    }
    const template = await this.#templates.templateOf(model, this.#engine);
    return { model, format: await template.formatFor(names) };
  }

  async #served(name: string): Promise<ServedModel> {
    const served = await this.#describe();
    // Most engines serve one model, under whatever name they are asked for.
    const described = served.find((each) => each.name === name) ?? served[0] ?? { name };
    const engineWindow = described.window;
    return { ...described, engineWindow, window: this.#upstream.contextWindow ?? engineWindow };
  }

  #isGptOss({ architecture }: ServedModel, names: string[]): boolean {
    if (this.#templates.hasGptOssTokenizer) return true;
    if (architecture) return GPT_OSS.test(architecture);
    return !this.#upstream.tokens.tokenizer && names.some((name) => GPT_OSS.test(name));
  }

  #describe(): Promise<ServedModel[]> {
    return this.#description.forceFetch("models");
  }
}
