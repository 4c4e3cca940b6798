import { existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { type AsyncUnzipOptions, type Unzipped, unzip } from "fflate";
import * as z from "zod";
import { decodeText } from "../../base/decode-text.ts";
import { isJsonObject, type JsonObject, parseJsonObject } from "../../base/json.ts";
import { lenient } from "../../base/zod-schemas.ts";
import { MARKERS } from "../harmony/markers.ts";
import { parseSampling, type SamplingDefaults } from "../sampling.ts";
import type { TemplateSource } from "./codec.ts";
import { findInHubCache } from "./hub-cache.ts";

const TOKENIZER = "tokenizer.json";
const WANTED = [
  TOKENIZER,
  "tokenizer_config.json",
  "special_tokens_map.json",
  "generation_config.json",
  "chat_template.jinja",
  "chat_template.json",
];

/** Limits the size of an unzipped file. It is several times that of the largest known tokenizer. */
const MAX_FILE_BYTES = 256 * 1024 * 1024;

/** The files that come with a model on Hugging Face, by name. */
export type ModelFiles = Map<string, Uint8Array>;

export type Templates = Pick<TemplateSource, "template" | "plainTemplate">;

export interface ModelTexts {
  /** The bytes of `tokenizer.json`, which is too large to parse on the main thread. */
  tokenizer: Uint8Array;
  templates: Templates | undefined;
  /** The special tokens that a template refers to by name, such as `bos_token`. */
  namedTokens: Record<string, string>;
  stopIds: number[];
  sampling: SamplingDefaults;
}

/**
 * Reads a model's files. `given` is their folder, any file in it, or the name of a model in the
 * Hugging Face cache.
 */
export async function readModelFolder(given: string): Promise<ModelFiles> {
  const local = withHome(given);
  const path = existsSync(local) ? local : (findInHubCache(given) ?? local);
  const found = await stat(path).catch(() => {
    throw new Error(
      `its tokenizer, ${given}, is no folder on this machine, and no model in its Hugging Face ` +
        "cache. Nothing is downloaded.",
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
export async function readTemplateFile(path: string): Promise<Templates> {
  const text = decodeTemplate(
    await readFile(withHome(path)).catch(() => {
      throw new Error(`its chat_template, ${path}, is no file that can be read.`);
    }),
    `its chat_template, ${path},`,
  );

  const json = parseJsonObject(text);
  const templates = templatesIn(json ?? { chat_template: text });
  if (!templates) throw new Error(`its chat_template, ${path}, holds no template.`);
  return templates;
}

export function readModelTexts(files: ModelFiles): ModelTexts {
  const tokenizer = files.get(TOKENIZER);
  if (!tokenizer) {
    throw new Error(
      `there is no ${TOKENIZER} among the model's files, and Callsign reads no tiktoken or ` +
        "SentencePiece file. Set 'tokenizer' to a folder that has one, or 'protocol' to chat.",
    );
  }

  function jsonIn(name: string): JsonObject {
    const bytes = files.get(name);
    const object = bytes ? parseJsonObject(decodeText(bytes, { name })) : {};
    if (!object) throw new Error(`${name} is not a JSON object.`);
    return object;
  }

  const config = { ...jsonIn("special_tokens_map.json"), ...jsonIn("tokenizer_config.json") };
  const generation = jsonIn("generation_config.json");
  const jinja = files.get("chat_template.jinja");
  return {
    tokenizer,
    templates:
      templatesIn({ chat_template: jinja && decodeTemplate(jinja, "chat_template.jinja") }) ??
      templatesIn(jsonIn("chat_template.json")) ??
      templatesIn(config),
    namedTokens: namedTokensIn(config),
    stopIds: [generation.eos_token_id].flat().filter((id) => typeof id === "number"),
    sampling: parseSampling(generation),
  };
}

/** Whether the tokenizer has Harmony's markers, at the ids that gpt-oss has them. */
export function isGptOssTokenizer(files: ModelFiles): boolean {
  const text = decodeText(files.get(TOKENIZER) ?? new Uint8Array(), { name: TOKENIZER });
  const added = text.includes(MARKERS.channel.text) && parseJsonObject(text)?.added_tokens;
  if (!Array.isArray(added)) return false;
  return [MARKERS.channel, MARKERS.call].every((marker) =>
    added.some((token) => token?.id === marker.id && token.content === marker.text),
  );
}

/** Converts CRLF line endings, because Jinja itself reads every line ending as a line feed. */
function decodeTemplate(bytes: Uint8Array, name: string): string {
  return decodeText(bytes, { name }).replaceAll("\r\n", "\n");
}

const namedTemplates = lenient(z.array(z.object({ name: z.string(), template: z.string() })));

function templatesIn({ chat_template }: JsonObject): Templates | undefined {
  const named = new Map(
    namedTemplates.parse(chat_template)?.map((each) => [each.name, each.template]),
  );
  const plain = typeof chat_template === "string" ? chat_template : named.get("default");
  const forTools = named.get("tool_use");

  if (forTools) return { template: forTools, plainTemplate: plain };
  return plain?.trim() ? { template: plain, plainTemplate: undefined } : undefined;
}

function namedTokensIn(config: JsonObject): Record<string, string> {
  const entries = Object.entries(config).flatMap(([name, token]) => {
    const text = isJsonObject(token) ? token.content : token;
    return name.endsWith("_token") && typeof text === "string" ? [[name, text]] : [];
  });
  return Object.fromEntries(entries);
}

function withHome(path: string): string {
  return path.replace(/^~(?=\/)/, homedir);
}
