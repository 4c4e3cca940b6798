import { ApiError, messageOf, quote } from "../../protocol/errors.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import type { Upstream } from "../upstream.ts";
import type { Engine, ServedModel } from "./engine.ts";
import type { Format } from "./format.ts";
import { loadHarmony } from "./harmony/harmony-format.ts";
import { Memo } from "./memo.ts";
import { readModelFolder, unzipModelFiles } from "./template/model-files.ts";
import { loadTemplate, type Template } from "./template/template-format.ts";

/** An engine may be restarted with another model or window at any time. */
const DESCRIPTION_LIFE_MS = 30_000;

const GPT_OSS = /gpt[-_]?oss/i;

/** Knows what an engine serves, and the format in which each model is spoken to. */
export class ModelCatalog {
  readonly #upstream: Upstream;
  readonly #engine: Engine;
  readonly #errors: UpstreamErrors;
  readonly #description = new Memo<ServedModel[]>(DESCRIPTION_LIFE_MS);
  readonly #template = new Memo<Template>();

  constructor(upstream: Upstream, engine: Engine, errors: UpstreamErrors) {
    this.#upstream = upstream;
    this.#engine = engine;
    this.#errors = errors;
  }

  /** Loads the files that the configuration names, so that a fault in them stops the start. */
  async loadConfigured(): Promise<void> {
    const { tokenizer, format } = this.#upstream.tokens;
    if (tokenizer && format !== "harmony") await this.#loadTemplate(undefined);
  }

  async listNames(): Promise<string[]> {
    return (await this.#describe()).map(({ name }) => name);
  }

  async find(name: string): Promise<{ model: ServedModel; format: Format }> {
    const { format, context_window } = this.#upstream.tokens;
    const served = await this.#describe();
    // Most engines serve one model, under whatever name they are asked for.
    const described = served.find((each) => each.name === name) ?? served[0] ?? { name };
    const model = { ...described, window: context_window ?? described.window };

    const names = [name, model.name, model.path ?? ""];
    const isGptOss = GPT_OSS.test(model.architecture ?? names.join(" "));
    if (format ? format === "harmony" : isGptOss) {
      // Harmony knows where to stop, and a stop id too many would end a reply at its reasoning.
      return { model: { ...model, stopIds: [] }, format: await loadHarmony() };
    }
    return { model, format: (await this.#loadTemplate(model)).formatFor(names) };
  }

  #describe(): Promise<ServedModel[]> {
    return this.#description.get("", () => this.#engine.describe());
  }

  #loadTemplate(model: ServedModel | undefined): Promise<Template> {
    const upstream = this.#upstream;
    const { tokenizer } = upstream.tokens;
    if (tokenizer) {
      return this.#template.get("", async () =>
        loadTemplate(await readModelFolder(tokenizer), upstream),
      );
    }

    return this.#template.get(model?.path ?? "", async () => {
      const zip = await this.#engine.fetchTokenizer?.();
      if (!zip) throw withoutTokenizer(upstream.name, model?.name ?? "");

      try {
        return await loadTemplate(await unzipModelFiles(zip), upstream);
      } catch (error) {
        throw this.#errors.failure(`sent a tokenizer that cannot be used: ${messageOf(error)}`);
      }
    });
  }
}

function withoutTokenizer(upstream: string, model: string): ApiError {
  return new ApiError(
    "upstreamRefused",
    `Upstream '${upstream}' has no tokenizer for ${quote(model)}. Set its 'tokenizer' to the ` +
      "model's folder, or its 'format' to harmony if the model is gpt-oss.",
    { param: "model" },
  );
}
