import type { Constraint } from "../../formats/constraints/constraint.ts";
import type { Notation, WrittenIds } from "../../formats/encoding/notation.ts";
import type { Sampling, SamplingDefaults } from "../../formats/sampling.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { ForwardedHeaders, ReplyWriter, Tap } from "../../turn/backend.ts";
import type { EndReason } from "../finish-reasons.ts";
import type { WorkerClient } from "../http/worker-client.ts";
import type { Upstream } from "../upstream.ts";

/** Opens the transport to one worker. Each engine's module exports one, as `openEngine`. */
export type OpenEngine = (upstream: Upstream, url: URL, limits: Limits) => Engine;

/** A transport: token ids in, token ids out. It knows no prompt format. */
export interface Engine {
  /** Present if the transport is HTTP. */
  readonly http?: WorkerClient;
  readonly notation: Notation;
  /** Its grammars see only text, so under one a model may spell a marker in ordinary tokens. */
  readonly constrainsText: boolean;
  /** Whatever the engine tells of its models, which may be nothing. */
  describe(): Promise<ServedModel[]>;
  /** Rejects when the engine cannot generate. */
  checkHealth(): Promise<void>;
  /** The model's tokenizer and template, as a zip file. */
  fetchTokenizer?(): Promise<Uint8Array | undefined>;
  /** Aborting `listener.signal` stops the engine. A stream with no finish is a rejection. */
  generate(generation: Generation, listener: Listener): Promise<Finish>;
  close(): Promise<void>;
}

export interface ServedModel {
  name: string;
  /** Where the engine loaded it from, which often says more than its name. */
  path?: string;
  /** Where it loaded the tokenizer from, if it says so. */
  tokenizerPath?: string;
  /** Such as `gpt_oss` or `Qwen3ForCausalLM`. */
  architecture?: string;
  /** The most tokens that prompt and reply can have together. */
  window?: number;
  /** The window that the engine reported, which `context_window` does not replace. */
  engineWindow?: number;
  stopIds?: number[];
  sampling?: SamplingDefaults;
}

export interface Generation {
  model: string;
  prompt: WrittenIds;
  /** Undefined when neither the client nor a known window sets a limit. */
  maxTokens: number | undefined;
  /** `maxTokens` is all that the engine's own window leaves, so the engine need not be told it. */
  isRestOfWindow: boolean;
  stopIds: number[];
  sampling: Sampling;
  constraint: Constraint | undefined;
}

export interface Listener extends Pick<ReplyWriter, "backlog"> {
  signal: AbortSignal;
  headers: ForwardedHeaders | undefined;
  tap?: Tap;
  /** Takes the next tokens. What it throws ends the generation. */
  tokens(ids: number[]): void;
  /** Takes the text of `count` tokens, from an engine that does not report all their ids. */
  spelt(text: string, count: number, lastId: number | undefined): void;
}

export interface Finish {
  wasCut: boolean;
  /** Why it was cut, if not by a limit. */
  cause?: EndReason;
  outputTokens?: number;
  cachedTokens?: number;
}
