import { LRUCache } from "lru-cache";
import { EncoderThread } from "../../formats/encoding/encoder-thread.ts";
import { findInHubCache } from "../../formats/template/hub-cache.ts";
import {
  isGptOssTokenizer,
  type ModelFiles,
  readModelFolder,
  readTemplateFile,
  type Templates,
  unzipModelFiles,
} from "../../formats/template/model-files.ts";
import { loadTemplate, type Template } from "../../formats/template/template-format.ts";
import { ApiError, messageOf, quote } from "../../protocol/errors.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import type { Engine, ServedModel } from "./engine.ts";
import type { TokenUpstream } from "./settings.ts";

/** Far more tokenizers than the workers of one upstream serve at a time. */
const MAX_FETCHED_TEMPLATES = 64;

interface ConfiguredTemplates {
  /** The templates from the file that the `chat_template` setting names. */
  own: Templates | undefined;
  /** The template from the folder that the `tokenizer` setting names, unless that is gpt-oss's. */
  template: Template | undefined;
  isGptOss: boolean;
}

/** An upstream's templates, each loaded once for all of its workers. */
export class TemplateCache {
  readonly #upstream: TokenUpstream;
  readonly #errors: UpstreamErrors;
  readonly #configured: ConfiguredTemplates;
  readonly #fetched = new LRUCache<string, Template, { model: ServedModel; engine: Engine }>({
    max: MAX_FETCHED_TEMPLATES,
    fetchMethod: (_path, _stale, { context }) => this.#fetch(context.model, context.engine),
  });

  /** Loads the files that the configuration names, so that an error in them stops the start. */
  static async open(upstream: TokenUpstream, errors: UpstreamErrors): Promise<TemplateCache> {
    const { tokenizer, format, chat_template } = upstream.tokens;
    const own = chat_template ? await openTemplateFile(chat_template) : undefined;
    const files = tokenizer && format !== "harmony" ? await readModelFolder(tokenizer) : undefined;

    const isGptOss = files !== undefined && !format && isGptOssTokenizer(files);
    const template = files && !isGptOss ? await loadTemplate(files, upstream, own) : undefined;
    return new TemplateCache(upstream, errors, { own, template, isGptOss });
  }

  private constructor(
    upstream: TokenUpstream,
    errors: UpstreamErrors,
    configured: ConfiguredTemplates,
  ) {
    this.#upstream = upstream;
    this.#errors = errors;
    this.#configured = configured;
  }

  get hasGptOssTokenizer(): boolean {
    return this.#configured.isGptOss;
  }

  async templateOf(model: ServedModel, engine: Engine): Promise<Template> {
    if (this.#configured.template) return this.#configured.template;

    const key = model.tokenizerPath || model.path || "";
    return this.#fetched.forceFetch(key, { context: { model, engine } });
  }

  /** Tries the engine's own files first, since the Hugging Face cache may hold another revision. */
  async #fetch(model: ServedModel, engine: Engine): Promise<Template> {
    const zip = await engine.fetchTokenizer?.();
    if (zip) return this.#load(unzipModelFiles(zip), "sent a tokenizer");

    const cached = findInHubCache(model.tokenizerPath || model.path || "");
    if (cached) {
      return this.#load(readModelFolder(cached), "has a tokenizer in the Hugging Face cache");
    }

    throw new ApiError(
      "upstreamRefused",
      `Upstream '${this.#upstream.name}' has no tokenizer for ${quote(model.name)}. Set its ` +
        "'tokenizer' (--tokenizer) to the model's folder, or its 'format' to harmony if the " +
        "model is gpt-oss.",
      { param: "model" },
    );
  }

  async #load(files: Promise<ModelFiles>, origin: string): Promise<Template> {
    try {
      return await loadTemplate(await files, this.#upstream, this.#configured.own);
    } catch (error) {
      throw this.#errors.failure(`${origin} that cannot be used: ${messageOf(error)}`);
    }
  }
}

async function openTemplateFile(path: string): Promise<Templates> {
  const templates = await readTemplateFile(path);
  const sources = [templates.template, templates.plainTemplate ?? ""];
  await EncoderThread.current.run((jobs) => jobs.checkTemplates(sources));
  return templates;
}
