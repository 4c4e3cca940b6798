/**
 * Turns a script into the weights of a one-layer Llama transformer. Nothing is trained:
 *
 * - The embedding gives each token that the script reacts to a dimension of its own.
 * - Each flag has an attention head that looks for its marker and reports in another dimension.
 * - The feed-forward block is all zeros, so the hidden state is just "last token, raised flags".
 * - The output matrix reads that state as the script's table of scores.
 */
import type { Tensor } from "./gguf.ts";
import type { Script, TokenId } from "./script.ts";

const HEAD_COUNT = 8;

export const ARCHITECTURE = {
  headCount: HEAD_COUNT,
  feedForwardWidth: 32,
  /** So large that position hardly rotates the last pair of a head, which the flags rely on. */
  ropeBase: 1e9,
};

/** The hidden state: these two dimensions, one for each flag, then one for each scripted token. */
const CONSTANT_DIMENSION = 0;
const UNSCRIPTED_DIMENSION = 1;
const FIRST_FLAG_DIMENSION = 2;

/** Enough for one marker to take all of a head's attention from a full context. */
const ATTENTION_STRENGTH = 12;
/** Lifts every edge above every fallback. */
const EDGE_BASE_SCORE = 10;
/** Spreads the logits so far apart that sampling always picks the best. */
const LOGIT_GAIN = 40;

class Matrix {
  readonly shape: [columns: number, rows: number];
  readonly values: Float32Array;

  constructor(rows: number, columns: number) {
    this.shape = [columns, rows];
    this.values = new Float32Array(rows * columns);
  }

  set(row: number, column: number, value: number): void {
    this.values[row * this.shape[0] + column] = value;
  }
}

/** The size of the hidden state, and each token's place in it. */
interface Layout {
  width: number;
  dimensionOf(token: TokenId): number;
}

export function buildWeights(script: Script, vocabularySize: number, width: number): Tensor[] {
  const layout = assignDimensions(script, width);
  const attention = buildAttention(script, layout);
  const neutralNorm = { shape: [width], values: new Float32Array(width).fill(1) };
  const { feedForwardWidth } = ARCHITECTURE;

  return Object.entries({
    token_embd: buildEmbedding(vocabularySize, layout),
    output: buildOutput(script, vocabularySize, layout),
    output_norm: neutralNorm,
    "blk.0.attn_norm": neutralNorm,
    "blk.0.ffn_norm": neutralNorm,
    "blk.0.attn_q": attention.query,
    "blk.0.attn_k": attention.key,
    "blk.0.attn_v": attention.value,
    "blk.0.attn_output": attention.output,
    "blk.0.ffn_gate": new Matrix(feedForwardWidth, width),
    "blk.0.ffn_up": new Matrix(feedForwardWidth, width),
    "blk.0.ffn_down": new Matrix(width, feedForwardWidth),
  }).map(([name, { shape, values }]) => ({ name: `${name}.weight`, shape, values }));
}

function assignDimensions(script: Script, width: number): Layout {
  const markers = Object.values(script.flags);
  const tokens = [...new Set([...script.edges.map((edge) => edge.from), ...markers])];
  const first = FIRST_FLAG_DIMENSION + markers.length;

  if (markers.length > HEAD_COUNT) {
    throw new Error(`The script has ${markers.length} flags, but only ${HEAD_COUNT} fit.`);
  }
  if (first + tokens.length > width) {
    throw new Error(`The script reacts to ${tokens.length} tokens, but only ${width - first} fit.`);
  }

  const dimensions = new Map(tokens.map((token, index) => [token, first + index]));
  return { width, dimensionOf: (token) => dimensions.get(token) ?? UNSCRIPTED_DIMENSION };
}

function buildEmbedding(vocabularySize: number, { width, dimensionOf }: Layout): Matrix {
  const embedding = new Matrix(vocabularySize, width);
  for (let token = 0; token < vocabularySize; token++) {
    embedding.set(token, CONSTANT_DIMENSION, 1);
    embedding.set(token, dimensionOf(token), 1);
  }
  return embedding;
}

/**
 * Every position asks the same question, and only the marker has a matching key and a value. So a
 * head yields 1 when its marker is in the context, and 0 when it is not.
 */
function buildAttention(script: Script, { width, dimensionOf }: Layout) {
  const headWidth = width / HEAD_COUNT;
  // An embedding holds two ones, and RMS normalisation scales each of them to this.
  const normalisedOne = Math.sqrt(width / 2);

  const query = new Matrix(width, width);
  const key = new Matrix(width, width);
  const value = new Matrix(width, width);
  const output = new Matrix(width, width);

  for (const [head, marker] of Object.values(script.flags).entries()) {
    const headStart = head * headWidth;
    const unrotated = headStart + headWidth - 2;

    query.set(unrotated, CONSTANT_DIMENSION, ATTENTION_STRENGTH / normalisedOne);
    key.set(unrotated, dimensionOf(marker), ATTENTION_STRENGTH / normalisedOne);
    value.set(headStart, dimensionOf(marker), 1 / normalisedOne);
    output.set(FIRST_FLAG_DIMENSION + head, headStart, 1);
  }
  return { query, key, value, output };
}

function buildOutput(
  script: Script,
  vocabularySize: number,
  { width, dimensionOf }: Layout,
): Matrix {
  const output = new Matrix(vocabularySize, width);

  for (const [token, score] of script.fallbacks) {
    output.set(token, CONSTANT_DIMENSION, LOGIT_GAIN * score);
  }

  for (const { from, to, score = 0 } of script.edges) {
    // The constant dimension adds the fallback everywhere, so an edge has to cancel it.
    const fallback = script.fallbacks.get(to) ?? 0;
    output.set(to, dimensionOf(from), LOGIT_GAIN * (EDGE_BASE_SCORE + score - fallback));
  }

  for (const [token, leaning] of script.leanings) {
    for (const [index, flag] of Object.keys(script.flags).entries()) {
      output.set(token, FIRST_FLAG_DIMENSION + index, LOGIT_GAIN * (leaning[flag] ?? 0));
    }
  }
  return output;
}
