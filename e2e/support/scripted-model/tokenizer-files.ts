import type { ScriptedModel } from "./model-file.ts";
import { TOKEN_TYPE } from "./vocabulary.ts";

type TokenizerFiles = Record<"tokenizer.json" | "tokenizer_config.json", string>;

/** The rule that llama.cpp calls `qwen2`, as the tokenizer files of Qwen models state it. */
const QWEN2_SPLIT = [
  "(?i:'s|'t|'re|'ve|'m|'ll|'d)",
  String.raw`[^\r\n\p{L}\p{N}]?\p{L}+`,
  String.raw`\p{N}`,
  String.raw` ?[^\s\p{L}\p{N}]+[\r\n]*`,
  String.raw`\s*[\r\n]+`,
  String.raw`\s+(?!\S)`,
  String.raw`\s+`,
].join("|");

const BYTE_LEVEL = {
  type: "ByteLevel",
  add_prefix_space: false,
  trim_offsets: false,
  use_regex: false,
};

/** The contents of the files that would come with the model on Hugging Face, by file name. */
export function tokenizerFiles(model: ScriptedModel): TokenizerFiles {
  const { tokens, merges, preTokenizer } = model.vocabulary;
  if (preTokenizer !== "qwen2") {
    throw new Error(`Only a qwen2 vocabulary can be written out, and this one is ${preTokenizer}.`);
  }

  const numbered = tokens.map((token, id) => ({ ...token, id }));
  const added = numbered.filter(({ type }) => type !== TOKEN_TYPE.normal);

  const tokenizer = {
    version: "1.0",
    truncation: null,
    padding: null,
    added_tokens: added.map(({ id, spelling, type }) => ({
      id,
      content: spelling,
      single_word: false,
      lstrip: false,
      rstrip: false,
      normalized: false,
      special: type === TOKEN_TYPE.control,
    })),
    normalizer: null,
    pre_tokenizer: {
      type: "Sequence",
      pretokenizers: [
        { type: "Split", pattern: { Regex: QWEN2_SPLIT }, behavior: "Isolated", invert: false },
        BYTE_LEVEL,
      ],
    },
    post_processor: BYTE_LEVEL,
    decoder: BYTE_LEVEL,
    model: {
      type: "BPE",
      unk_token: null,
      byte_fallback: false,
      ignore_merges: false,
      // Added tokens are listed too: they lie among the words, and the ids must have no gap.
      vocab: Object.fromEntries(numbered.map(({ spelling, id }) => [spelling, id])),
      merges,
    },
  };

  const config = {
    tokenizer_class: "PreTrainedTokenizerFast",
    bos_token: tokens[model.beginToken]?.spelling,
    eos_token: tokens[model.endToken]?.spelling,
    add_bos_token: false,
    clean_up_tokenization_spaces: false,
    chat_template: model.chatTemplate,
  };

  return {
    "tokenizer.json": JSON.stringify(tokenizer),
    "tokenizer_config.json": JSON.stringify(config),
  };
}
