import type { Constraint } from "../../formats/constraints/constraint.ts";
import type { Notation, SerializedIds } from "../../formats/encoding/notation.ts";
import type { Sampling, SamplingDefaults } from "../../formats/sampling.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { ForwardedHeaders, ReplyWriter, Tap } from "../../turn/backend.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import type { EndReason } from "../finish-reasons.ts";
import { isFailure, readIncompleteReason } from "../finish-reasons.ts";
import type { WorkerClient } from "../http/worker-client.ts";
import type { Upstream } from "../upstream.ts";

/** Opens the transport to one worker. Each engine's module exports one, as `openEngine`. */
export type OpenEngine = (upstream: Upstream, url: URL, limits: Limits) => Engine;

/** The transport to an engine that takes and returns token ids. It knows no prompt format. */
export interface Engine {
  /** Present if the transport is HTTP. */
  readonly http?: WorkerClient;
  readonly notation: Notation;
  /**
   * Whether the engine's grammars match text and not tokens. If so, a constrained model may write a
   * marker as ordinary tokens.
   */
  readonly constrainsText: boolean;
  /** Returns what the engine reports about its models, which may be nothing. */
  describe(): Promise<ServedModel[]>;
  /** Rejects when the engine cannot generate. */
  checkHealth(): Promise<void>;
  /** Downloads the model's tokenizer and chat template, as a zip file. */
  fetchTokenizer?(): Promise<Uint8Array | undefined>;
  /**
   * Runs one generation. Aborting `sink.signal` stops the engine. It rejects if the stream ends
   * without a finish reason.
   */
  generate(generation: Generation, sink: TokenSink): Promise<GenerationEnd>;
  close(): Promise<void>;
}

export interface ServedModel {
  name: string;
  /**
   * The path that the engine loaded the model from, which often identifies it better than its name.
   */
  path?: string;
  /** The path that the engine loaded the tokenizer from, if it reports one. */
  tokenizerPath?: string;
  /** The model's type or architecture, such as `gpt_oss` or `Qwen3ForCausalLM`. */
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
  prompt: SerializedIds;
  /** Undefined when neither the client nor a known window sets a limit. */
  maxTokens: number | undefined;
  /**
   * Whether `maxTokens` is all the room left in the engine's own window, so that no limit need be
   * sent.
   */
  isRestOfWindow: boolean;
  stopIds: number[];
  sampling: Sampling;
  constraint: Constraint | undefined;
}

export interface TokenSink extends Pick<ReplyWriter, "backlog"> {
  signal: AbortSignal;
  headers: ForwardedHeaders | undefined;
  tap?: Tap;
  /** Receives the next token ids. An error that it throws ends the generation. */
  tokens(ids: number[]): void;
  /**
   * Receives the decoded text of `count` tokens, from an engine that does not report all their ids.
   */
  text(text: string, count: number, lastId: number | undefined): void;
}

export interface GenerationEnd {
  wasCut: boolean;
  /** Why the reply was cut, if not by a limit. */
  cause?: EndReason;
  outputTokens?: number;
  cachedTokens?: number;
}

/** Reads an engine's finish reason. Throws if the engine, and not the model, gave up. */
export function readFinish(reason: string, errors: UpstreamErrors): GenerationEnd {
  if (reason === "stop") return { wasCut: false };
  if (reason === "" || isFailure(reason)) throw errors.unfinished(reason);
  return { wasCut: true, cause: readIncompleteReason(reason) };
}
