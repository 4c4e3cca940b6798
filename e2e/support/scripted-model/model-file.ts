/**
 * A scripted model is a real model file whose weights are constructed to follow a script. An
 * engine that loads one does its own templating, sampling, parsing and streaming, so tests meet
 * the engine's true protocol, with replies that are known in advance and nothing to download.
 */
import { encodeGguf, metadataValue } from "./gguf.ts";
import type { Script, TokenId } from "./script.ts";
import type { Vocabulary } from "./vocabulary.ts";
import { ARCHITECTURE, buildWeights } from "./weights.ts";

export interface ScriptedModel {
  name: string;
  vocabulary: Vocabulary;
  beginToken: TokenId;
  endToken: TokenId;
  /** Jinja source. A model that is only ever given token ids needs none. */
  chatTemplate?: string;
  script: Script;
  /** The size of the hidden state: a multiple of 16. It bounds the script, and sizes the file. */
  width: number;
}

const MAXIMUM_CONTEXT_SIZE = 131_072;
const ALL_FLOAT32 = 0;

/** The bytes of the model's `.gguf` file. */
export function encodeModel(model: ScriptedModel): Buffer {
  const { boolean, float32, int32Array, string, stringArray, uint32 } = metadataValue;
  const { tokens, merges, preTokenizer } = model.vocabulary;

  const metadata = {
    "general.architecture": string("llama"),
    "general.name": string(model.name),
    "general.file_type": uint32(ALL_FLOAT32),

    "llama.context_length": uint32(MAXIMUM_CONTEXT_SIZE),
    "llama.embedding_length": uint32(model.width),
    "llama.block_count": uint32(1),
    "llama.vocab_size": uint32(tokens.length),
    "llama.feed_forward_length": uint32(ARCHITECTURE.feedForwardWidth),
    "llama.attention.head_count": uint32(ARCHITECTURE.headCount),
    "llama.attention.head_count_kv": uint32(ARCHITECTURE.headCount),
    "llama.attention.layer_norm_rms_epsilon": float32(1e-6),
    "llama.rope.dimension_count": uint32(model.width / ARCHITECTURE.headCount),
    "llama.rope.freq_base": float32(ARCHITECTURE.ropeBase),

    "tokenizer.ggml.model": string("gpt2"),
    "tokenizer.ggml.pre": string(preTokenizer),
    "tokenizer.ggml.tokens": stringArray(tokens.map((token) => token.spelling)),
    "tokenizer.ggml.token_type": int32Array(tokens.map((token) => token.type)),
    "tokenizer.ggml.merges": stringArray(merges),
    "tokenizer.ggml.bos_token_id": uint32(model.beginToken),
    "tokenizer.ggml.eos_token_id": uint32(model.endToken),
    "tokenizer.ggml.add_bos_token": boolean(false),
    ...(model.chatTemplate && { "tokenizer.chat_template": string(model.chatTemplate) }),
  };

  return encodeGguf(metadata, buildWeights(model.script, tokens.length, model.width));
}
