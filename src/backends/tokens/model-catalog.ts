import { basename } from "node:path";
import { namesFamily } from "../../formats/families/formats.ts";
import type { Format } from "../../formats/format.ts";
import { loadHarmony } from "../../formats/harmony/harmony-format.ts";
import type { Engine, ServedModel } from "./engine.ts";
import type { TokenUpstream } from "./settings.ts";
import type { TemplateShelf } from "./template-shelf.ts";

/** An engine may be restarted with another model or window at any time. */
const DESCRIPTION_LIFE_MS = 30_000;

const GPT_OSS = /gpt[-_]?oss/i;

/** Knows what an engine serves, and the format in which each model is spoken to. */
export class ModelCatalog {
  readonly #upstream: TokenUpstream;
  readonly #engine: Engine;
  readonly #shelf: TemplateShelf;
  #description: { models: Promise<ServedModel[]>; at: number } | undefined;

  constructor(upstream: TokenUpstream, engine: Engine, shelf: TemplateShelf) {
    this.#upstream = upstream;
    this.#engine = engine;
    this.#shelf = shelf;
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

    // A client may call a model anything, so its word counts only where no other tells.
    const own = [model.name, model.path ?? "", basename(tokenizer)];
    const names = own.some((each) => namesFamily(basename(each))) ? own : [name, ...own];
    if (format ? format === "harmony" : this.#isGptOss(model, names)) {
      // Harmony knows where to stop, and a stop id too many would end a reply at its reasoning.
      return { model: { ...model, stopIds: [] }, format: await loadHarmony() };
    }
    return { model, format: (await this.#shelf.templateOf(model, this.#engine)).formatFor(names) };
  }

  async #served(name: string): Promise<ServedModel> {
    const served = await this.#describe();
    // Most engines serve one model, under whatever name they are asked for.
    const described = served.find((each) => each.name === name) ?? served[0] ?? { name };
    const engineWindow = described.window;
    return { ...described, engineWindow, window: this.#upstream.contextWindow ?? engineWindow };
  }

  #isGptOss({ architecture }: ServedModel, names: string[]): boolean {
    if (this.#shelf.hasGptOssTokenizer) return true;
    if (architecture) return GPT_OSS.test(architecture);
    return !this.#upstream.tokens.tokenizer && names.some((name) => GPT_OSS.test(name));
  }

  #describe(): Promise<ServedModel[]> {
    const at = performance.now();
    if (!this.#description || at - this.#description.at > DESCRIPTION_LIFE_MS) {
      const models = this.#engine.describe().catch((error) => {
        this.#description = undefined;
        throw error;
      });
      this.#description = { models, at };
    }
    return this.#description.models;
  }
}
