import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MARKERS, VOCABULARY_SIZE } from "../../../src/formats/harmony/markers.ts";
import { PROJECT } from "../../../test/support/project.ts";
import { spell } from "../../support/scripted-model/vocabulary.ts";

/** The Harmony library reads its vocabulary here, instead of downloading it, when told to. */
export const TIKTOKEN_FOLDER = join(PROJECT, "node_modules/gpt-tokenizer/data");

/** The ids from here on are special. Those that Harmony does not name are reserved. */
const FIRST_SPECIAL_ID = MARKERS.startOfText.id;

/**
 * Writes a model's folder with gpt-oss's vocabulary, and no weights. The tokenizer has the real
 * ids, but splits words by GPT-2's rule. Prompts are encoded by the Harmony library, not by it.
 */
export async function writeGptOssFolder(): Promise<string> {
  const files = {
    "config.json": {
      architectures: ["GptOssForCausalLM"],
      model_type: "gpt_oss",
      vocab_size: VOCABULARY_SIZE,
      dtype: "bfloat16",
    },
    "generation_config.json": {
      eos_token_id: [MARKERS.return.id, MARKERS.endOfText.id, MARKERS.call.id],
    },
    "tokenizer_config.json": {
      tokenizer_class: "PreTrainedTokenizerFast",
      eos_token: MARKERS.return.text,
    },
    "tokenizer.json": tokenizerOf(await readRanks()),
  };

  const folder = await mkdtemp(join(tmpdir(), "callsign-gpt-oss-"));
  for (const [name, content] of Object.entries(files)) {
    await writeFile(join(folder, name), JSON.stringify(content));
  }
  return folder;
}

/** Each token, in the characters that byte-level tokenizers use for bytes, with its id. */
async function readRanks(): Promise<Map<string, number>> {
  const text = await readFile(join(TIKTOKEN_FOLDER, "o200k_base.tiktoken"), "utf8");
  const ranks = new Map<string, number>();
  for (const line of text.trim().split("\n")) {
    const [bytes, id] = line.split(" ");
    ranks.set(spell(Buffer.from(bytes, "base64")), Number(id));
  }
  return ranks;
}

function tokenizerOf(ranks: Map<string, number>) {
  const merges = [];
  for (const token of ranks.keys()) {
    for (let split = 1; split < token.length; split++) {
      const halves = [token.slice(0, split), token.slice(split)];
      if (halves.every((half) => ranks.has(half))) merges.push(halves);
    }
  }

  const names = new Map(Object.values(MARKERS).map(({ id, text }) => [id, text]));
  const specialTokens = Array.from({ length: VOCABULARY_SIZE - FIRST_SPECIAL_ID }, (_, index) => {
    const id = FIRST_SPECIAL_ID + index;
    const content = names.get(id) ?? `<|reserved_${id}|>`;
    const options = { single_word: false, lstrip: false, rstrip: false, normalized: false };
    return { id, content, special: true, ...options };
  });

  const byteLevel = { type: "ByteLevel", add_prefix_space: false, trim_offsets: false };
  return {
    added_tokens: specialTokens,
    pre_tokenizer: byteLevel,
    decoder: byteLevel,
    model: { type: "BPE", vocab: Object.fromEntries(ranks), merges, ignore_merges: true },
  };
}
