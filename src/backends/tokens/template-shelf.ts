import { ApiError, messageOf, quote } from "../../protocol/errors.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import type { Upstream } from "../upstream.ts";
import type { Engine, ServedModel } from "./engine.ts";
import { readModelFolder, unzipModelFiles } from "./template/model-files.ts";
import { loadTemplate, type Template } from "./template/template-format.ts";

/** An upstream's templates, each loaded once for all of its workers. */
export class TemplateShelf {
  readonly #upstream: Upstream;
  readonly #errors: UpstreamErrors;
  readonly #configured: Template | undefined;
  readonly #fetched = new Map<string, Promise<Template>>();

  /** Loads the files that the configuration names, so that a fault in them stops the start. */
  static async open(upstream: Upstream, errors: UpstreamErrors): Promise<TemplateShelf> {
    const { tokenizer, format } = upstream.tokens;
    const files = tokenizer && format !== "harmony" ? await readModelFolder(tokenizer) : undefined;
    return new TemplateShelf(upstream, errors, files && (await loadTemplate(files, upstream)));
  }

  private constructor(upstream: Upstream, errors: UpstreamErrors, configured?: Template) {
    this.#upstream = upstream;
    this.#errors = errors;
    this.#configured = configured;
  }

  async templateOf(model: ServedModel, engine: Engine): Promise<Template> {
    if (this.#configured) return this.#configured;

    const key = model.path ?? "";
    const fetching = this.#fetched.get(key) ?? this.#fetch(model, engine);
    this.#fetched.set(key, fetching);
    return fetching.catch((error) => {
      this.#fetched.delete(key);
      throw error;
    });
  }

  async #fetch({ name }: ServedModel, engine: Engine): Promise<Template> {
    const zip = await engine.fetchTokenizer?.();
    if (!zip) {
      throw new ApiError(
        "upstreamRefused",
        `Upstream '${this.#upstream.name}' has no tokenizer for ${quote(name)}. Set its ` +
          "'tokenizer' to the model's folder, or its 'format' to harmony if the model is gpt-oss.",
        { param: "model" },
      );
    }

    try {
      return await loadTemplate(await unzipModelFiles(zip), this.#upstream);
    } catch (error) {
      throw this.#errors.failure(`sent a tokenizer that cannot be used: ${messageOf(error)}`);
    }
  }
}
