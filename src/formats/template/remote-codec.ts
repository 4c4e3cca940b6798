import { createHash } from "node:crypto";
import type { JsonObject } from "../../base/json.ts";
import { EncoderThread } from "../encoding/encoder-thread.ts";
import type { EncodeOptions } from "../encoding/prompt-encoder.ts";
import type { TemplateSource } from "./codec.ts";
import type { Prefill } from "./prefill.ts";

/** A proxy for a `TemplateCodec` on the encoder thread, which loads it again after a crash. */
export class RemoteCodec {
  readonly #source: TemplateSource;
  readonly #key: string;

  constructor(source: TemplateSource) {
    const { tokenizer, ...rest } = source;
    this.#source = source;
    this.#key = createHash("sha256").update(tokenizer).update(JSON.stringify(rest)).digest("hex");
  }

  load(thread = EncoderThread.current) {
    const key = this.#key;
    return thread.load(key, (jobs) => jobs.loadTemplate(key, this.#source));
  }

  async render(variables: JsonObject, options: EncodeOptions, prefill?: Prefill) {
    const thread = EncoderThread.forPrompt(variables);
    await this.load(thread);
    return thread.run((jobs) => jobs.renderTemplate(this.#key, variables, options, prefill));
  }

  /**
   * Returns a codec in which these tags' tokens are markers too. That is nearly always this one,
   * so the tokenizer is seldom loaded twice.
   */
  async withMarkers(tags: string[]): Promise<RemoteCodec> {
    await this.load();
    const more = await EncoderThread.current.run((jobs) => jobs.findUnmarked(this.#key, tags));
    if (more.length === 0) return this;
    return new RemoteCodec({ ...this.#source, tags: [...this.#source.tags, ...more] });
  }
}
