import { readdir, readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { type AsyncUnzipOptions, type Unzipped, unzip } from "fflate";
import { z } from "zod";
import { isJsonObject, type JsonObject, parseJsonObject } from "../../../protocol/json.ts";
import { lenient } from "../../../protocol/schema.ts";
import { type SamplingDefaults, samplingIn } from "../sampling.ts";

const TOKENIZER = "tokenizer.json";
const WANTED = [
  TOKENIZER,
  "tokenizer_config.json",
  "special_tokens_map.json",
  "generation_config.json",
  "chat_template.jinja",
  "chat_template.json",
];

/** Several times the largest tokenizer there is. */
const MAX_FILE_BYTES = 256 * 1024 * 1024;

/** The files that come with a model on Hugging Face, by name. */
export type ModelFiles = Map<string, Uint8Array>;

export interface ModelTexts {
  /** Still unparsed, as it is large. */
  tokenizer: Uint8Array;
  template: string | undefined;
  /** Such as `bos_token`, for the template. */
  namedTokens: Record<string, string>;
  stopIds: number[];
  sampling: SamplingDefaults;
}

/** `path` is the folder, or any file in it. */
export async function readModelFolder(given: string): Promise<ModelFiles> {
  const path = withHome(given);
  const found = await stat(path).catch(() => {
    throw new Error(
      `its tokenizer, ${given}, is no folder on this machine. Nothing is downloaded.`,
    );
  });

  const folder = found.isDirectory() ? path : dirname(path);
  const names = (await readdir(folder)).filter((name) => WANTED.includes(name));
  return new Map(
    await Promise.all(
      names.map(async (name) => [name, await readFile(join(folder, name))] as const),
    ),
  );
}

export async function unzipModelFiles(zip: Uint8Array): Promise<ModelFiles> {
  const files = await promisify<Uint8Array, AsyncUnzipOptions, Unzipped>(unzip)(zip, {
    filter: ({ name, originalSize }) =>
      WANTED.includes(basename(name)) && originalSize <= MAX_FILE_BYTES,
  });
  return new Map(Object.entries(files).map(([name, bytes]) => [basename(name), bytes]));
}

/** Reads a template from a Jinja file, or from a JSON file that holds one. */
export async function readTemplateFile(path: string): Promise<string> {
  const text = decode(
    await readFile(withHome(path)).catch(() => {
      throw new Error(`its chat_template, ${path}, is no file that can be read.`);
    }),
  );
  return templateIn(parseJsonObject(text) ?? {}) ?? text;
}

export function readModelTexts(files: ModelFiles): ModelTexts {
  const tokenizer = files.get(TOKENIZER);
  if (!tokenizer) throw new Error(`there is no ${TOKENIZER} among the model's files.`);

  function jsonIn(name: string): JsonObject {
    const bytes = files.get(name);
    const object = bytes ? parseJsonObject(decode(bytes)) : {};
    if (!object) throw new Error(`${name} is not a JSON object.`);
    return object;
  }

  const config = { ...jsonIn("special_tokens_map.json"), ...jsonIn("tokenizer_config.json") };
  const generation = jsonIn("generation_config.json");
  const jinja = files.get("chat_template.jinja");
  return {
    tokenizer,
    template: jinja
      ? decode(jinja)
      : (templateIn(jsonIn("chat_template.json")) ?? templateIn(config)),
    namedTokens: namedTokensIn(config),
    stopIds: [generation.eos_token_id].flat().filter((id) => typeof id === "number"),
    sampling: samplingIn(generation),
  };
}

const namedTemplates = lenient(z.array(z.object({ name: z.string(), template: z.string() })));

/** Where a model has a template for tools beside its default one, that one serves for both. */
function templateIn({ chat_template }: JsonObject): string | undefined {
  if (typeof chat_template === "string") return chat_template;
  const named = new Map(
    namedTemplates.parse(chat_template)?.map((each) => [each.name, each.template]),
  );
  return named.get("tool_use") ?? named.get("default");
}

function namedTokensIn(config: JsonObject): Record<string, string> {
  const entries = Object.entries(config).flatMap(([name, token]) => {
    const text = isJsonObject(token) ? token.content : token;
    return name.endsWith("_token") && typeof text === "string" ? [[name, text]] : [];
  });
  return Object.fromEntries(entries);
}

/** Takes a file as editors save it. Jinja itself reads every line ending as a line feed. */
function decode(bytes: Uint8Array): string {
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8";
  return new TextDecoder(encoding).decode(bytes).replaceAll("\r\n", "\n");
}

function withHome(path: string): string {
  return path.replace(/^~(?=\/)/, homedir);
}
