import { parentPort } from "node:worker_threads";
import { createBirpc } from "birpc";
import type { JsonObject } from "../../base/json.ts";
import type { Transcript } from "../harmony/render-transcript.ts";
import type { TemplateCodec, TemplateSource } from "../template/codec.ts";
import type { Prefill } from "../template/prefill.ts";
import type { EncodeOptions } from "./prompt-encoder.ts";

const harmony = () => import("../harmony/codec.ts");
const templates = new Map<string, TemplateCodec>();

function codecOf(key: string): TemplateCodec {
  const codec = templates.get(key);
  if (!codec) throw new Error("The template has not been loaded");
  return codec;
}

/** The functions that the main thread can call. Each tokenizer is imported on first use. */
const jobs = {
  async loadHarmony() {
    return (await harmony()).loadVocabulary();
  },

  async renderHarmony(transcript: Transcript, options: EncodeOptions) {
    return (await harmony()).render(transcript, options);
  },

  async checkTemplates(sources: string[]) {
    const { parseTemplate } = await import("../template/jinja.ts");
    for (const source of sources) parseTemplate(source);
  },

  async loadTemplate(key: string, source: TemplateSource) {
    const { TemplateCodec } = await import("../template/codec.ts");
    const codec = new TemplateCodec(source);
    templates.set(key, codec);
    return codec.vocabulary;
  },

  async renderTemplate(
    key: string,
    variables: JsonObject,
    options: EncodeOptions,
    prefill?: Prefill,
  ) {
    return codecOf(key).render(variables, options, prefill);
  },

  async findUnmarked(key: string, tags: string[]) {
    return codecOf(key).findUnmarked(tags);
  },
};

export type EncoderJobs = typeof jobs;

createBirpc(jobs, {
  post: (message) => parentPort?.postMessage(message),
  on: (listener) => parentPort?.on("message", listener),
});
