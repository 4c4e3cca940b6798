import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { anyOf } from "../../../src/base/tag-finder.ts";
import { temporaryFolder } from "../callsign.ts";
import { templateFor } from "./small-model-templates.ts";
import { startWithTokens } from "./token-engine.ts";

const SPECIAL = ["<s>", "<|im_start|>", "<|im_end|>", "<|pause|>"];

/** Like Qwen's, these are added to the vocabulary without being called special. */
const TAGS = [
  ...["<think>", "</think>", "<tool_call>", "</tool_call>", "<|python_tag|>"],
  ...["[THINK]", "[/THINK]", "[TOOL_CALLS]", "[CALL_ID]", "[ARGS]"],
];

const MATCHED_AS_IT_IS = { single_word: false, lstrip: false, rstrip: false, normalized: false };

const BYTES = Array.from({ length: 256 }, (_, byte) => byte);
const UNPRINTABLE = BYTES.filter(
  (byte) => byte <= 32 || (byte >= 127 && byte <= 160) || byte === 173,
);
const spell = (byte) =>
  String.fromCharCode(UNPRINTABLE.includes(byte) ? 256 + UNPRINTABLE.indexOf(byte) : byte);

/** The ids of text in which nothing is a marker: a token for each byte. */
export const plainIds = (text) => [...Buffer.from(text)];

/**
 * A byte-level tokenizer without merges. Unless `hasTags`, tags are plain text to it. `markers` are
 * further special tokens.
 */
export function smallTokenizer(hasTags = true, markers = []) {
  const special = [...SPECIAL, ...markers];
  const added = [...new Set([...SPECIAL, ...(hasTags ? TAGS : []), ...markers])];
  const pattern = new RegExp(`(${anyOf(added)})`);
  const idOf = (marker) => BYTES.length + added.indexOf(marker);
  const byteLevel = {
    type: "ByteLevel",
    add_prefix_space: false,
    trim_offsets: false,
    use_regex: true,
  };

  return {
    idOf,
    encode: (text) =>
      text.split(pattern).flatMap((part) => (added.includes(part) ? idOf(part) : plainIds(part))),
    bytesOf: (id) => Buffer.from(added[id - BYTES.length] ?? [id]),
    markersIn: (ids) => ids.flatMap((id) => added[id - BYTES.length] ?? []),
    file: {
      added_tokens: added.map((content) => ({
        id: idOf(content),
        content,
        special: special.includes(content),
        ...MATCHED_AS_IT_IS,
      })),
      pre_tokenizer: byteLevel,
      decoder: byteLevel,
      model: {
        type: "BPE",
        vocab: Object.fromEntries(BYTES.map((byte) => [spell(byte), byte])),
        merges: [],
      },
    },
  };
}

/** The files of a model with that tokenizer. */
export function smallModelFiles(chat_template, hasTags = true, markers = []) {
  const config = { bos_token: "<s>", eos_token: { content: "<|im_end|>" }, chat_template };
  return {
    "tokenizer.json": JSON.stringify(smallTokenizer(hasTags, markers).file),
    "tokenizer_config.json": JSON.stringify(config),
  };
}

/** A folder of these files, less those that are undefined. */
export function folderOf(files) {
  const folder = temporaryFolder();
  for (const [name, content] of Object.entries(files)) {
    if (content !== undefined) writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The router in front of a small model. `files` are added to its folder, or replace those in it. */
export async function startSmallModel(scripts = ["Hello"], options = {}) {
  const {
    format = "hermes",
    template = templateFor(format),
    hasTags,
    markers,
    files,
    ...rest
  } = options;
  const tokenizer = smallTokenizer(hasTags, markers);
  const folder = folderOf({ ...smallModelFiles(template, hasTags, markers), ...files });

  const { callsign, engine } = await startWithTokens(scripts, {
    ...rest,
    model: { name: "small", window: 10_000_000, tokenizer, ...rest.model },
    upstream: { tokenizer: folder, ...rest.upstream },
  });

  /** The streamed response to a request that the model answers by this script. */
  async function hear(script, request = {}) {
    engine.answer(script);
    return (await callsign.stream({ input: "Hi", store: false, ...request })).response;
  }
  return { callsign, engine, tokenizer, hear };
}

/** Each item of the output in one line: `think: …`, `say: …` or `name(arguments)`. */
export function outline({ output }) {
  return output.map(({ type, name, arguments: args, content }) => {
    if (type === "function_call") return `${name}(${args})`;
    return `${type === "message" ? "say" : "think"}: ${content.map(({ text }) => text).join("")}`;
  });
}

export const completedCalls = ({ output }) =>
  output.filter(({ type, status }) => type === "function_call" && status === "completed");

/** The ids of a reply in which the call tags inside of XML values are spelt, and not markers. */
export function withSpeltValues(tokenizer, says) {
  return says
    .split(/(?<=<parameter=\w+>)(.*?)(?=<\/parameter>)/s)
    .flatMap((part, place) => (place % 2 === 1 ? plainIds(part) : tokenizer.encode(part)));
}
