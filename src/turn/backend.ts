import type { CallAttributes } from "../protocol/call-attributes.ts";
import type { Logprob } from "../protocol/content.ts";
import { ApiError, type ErrorDetails, type ErrorKind } from "../protocol/errors.ts";
import type { EventFields } from "../protocol/events.ts";
import type { JsonObject } from "../protocol/json.ts";
import type { ReportedFields } from "../protocol/reported-fields.ts";
import type { CreateRequest } from "../protocol/request.ts";
import type { Usage } from "../protocol/response.ts";
import type { OtherType } from "../protocol/schema.ts";
import type { Tool, ToolChoice, ToolMode } from "../protocol/tools.ts";
import type { Adjustments } from "./adjustments.ts";
import type { NativeState } from "./entry.ts";
import type { Step } from "./pair-calls.ts";
import type { CountRepair } from "./repairs.ts";
import type { ToolIdentity } from "./tools/list-tools.ts";

/** Translates model calls for one worker. It knows no public ids, sequence numbers or storage. */
export interface Backend {
  readonly abilities: Abilities;
  readonly generate: Generate;
  readonly countTokens?: CountTokens;
  listModels(headers?: Forwarded): Promise<string[]>;
  /** The most tokens that a prompt and its reply can have together, if known. It never rejects. */
  windowOf?(model: string, headers?: Forwarded): Promise<number | undefined>;
  /** Rejects when the worker cannot generate. */
  checkHealth(): Promise<void>;
  close(): Promise<void>;
}

/** Headers that pass from the client's request to the upstream's. */
export type Forwarded = Record<string, string>;

export interface Abilities {
  /** Whether it runs this hosted tool, such as `web_search`, itself. */
  runsTool(tool: Tool): boolean;
  /** It knows custom tools, namespaces and the like, so they need not be lowered to functions. */
  nativeTools: boolean;
  /** It acts on a `configuration_update` item and on `prewarm` itself. */
  nativeItems: boolean;
  /** It obeys every form of `tool_choice`, so its tool list need not be narrowed. */
  toolChoice: boolean;
  /** Its model sees call ids, so its own must get back to it even from a client without state. */
  readsCallIds: boolean;
}

/** Of an upstream that knows only plain functions. */
export const BASIC_ABILITIES: Abilities = {
  runsTool: () => false,
  nativeTools: false,
  nativeItems: false,
  toolChoice: false,
  readsCallIds: false,
};

/** Writes the model's output to `reply`, then says how it ended. A failure is a rejection. */
export type Generate = (call: ModelCall, reply: Reply) => Promise<Ending>;

/** The length of a call's prompt. Undefined where it cannot be told exactly. */
export type CountTokens = (call: ModelCall) => Promise<number | undefined>;

export interface ModelCall {
  /** The upstream's name for the model. */
  model: string;
  /** The source of instructions and options. Input and tools are in the fields below. */
  request: Omit<CreateRequest, "input" | "tools" | "tool_choice">;
  steps: Step[];
  tools: Tool[];
  toolChoice: ToolChoice;
  /** What the reply will be held to, for a backend that can constrain its model. */
  policy: ToolPolicy;
  adjustments?: Adjustments;
  signal: AbortSignal;
  headers?: Forwarded;
  tap?: Tap;
}

/** Overhears one attempt on one worker, for a trace. It is told no header. */
export interface Tap {
  sent(request: { protocol: string; path: string; body: string | Buffer }): void;
  answered(status: number): void;
  received(chunk: Buffer): void;
}

/** Every form of `tool_choice` comes down to a mode and, perhaps, the only tools that count. */
export interface ToolPolicy {
  mode: ToolMode;
  only?: ToolIdentity[];
}

export interface Ending {
  /** "steered" ends a reply between two items, so nothing in it is cut. */
  reason: "stop" | "max_output_tokens" | "content_filter" | "steered" | "other";
  /** With the reason "other": the upstream's own name for why the reply is incomplete. */
  otherReason?: string;
  usage?: Usage;
  serviceTier?: string;
  reported?: ReportedFields;
}

/** All that a backend can say. Items appear in the order in which they are opened. */
export interface Reply {
  /** The upstream took the request, so what follows is a response and no longer a refusal. */
  accepted(): void;
  openText(start: TextStart): TextWriter;
  openCall(start: CallStart): CallWriter;
  /** Opens an item that Callsign carries without modelling it, such as a hosted tool's call. */
  openOther(item: OtherFields): OtherWriter;
  repaired: CountRepair;
  /** While the client is behind, a promise that settles once it has caught up. */
  backlog(): Promise<void> | undefined;
}

export type PartKind = "output_text" | "refusal" | "reasoning_text" | "summary_text";

export interface TextStart {
  type: "message" | "reasoning";
  phase?: string;
}

export interface TextWriter {
  readonly native: NativeState;
  /** False once the client has been told that the item is done. It takes no more text then. */
  readonly isOpen: boolean;
  readonly isEmpty: boolean;
  phase: string | undefined;
  /** Begins a part. `write` does so by itself whenever the kind changes. */
  startPart(kind: PartKind): void;
  write(kind: PartKind, text: string, logprobs?: Logprob[]): void;
  annotate(annotation: JsonObject): void;
  close(): void;
}

export interface CallStart {
  type: "function_call" | "custom_tool_call";
  name: string;
  namespace?: string;
  attributes?: CallAttributes;
}

export interface CallWriter {
  readonly native: NativeState;
  write(text: string): void;
  /**
   * Declares the call whole, with any attributes that were not known at its start. One that is never
   * closed ends as incomplete.
   */
  close(attributes?: CallAttributes): void;
}

export interface OtherFields {
  type: OtherType;
  [field: string]: unknown;
}

export interface OtherWriter {
  readonly native: NativeState;
  /** Passes on a progress event of the item, under the item's public id and index. */
  relay(event: EventFields): void;
  close(item: OtherFields): void;
}

/** What a second attempt should do differently. */
export type Remedy = "repeat" | "narrow_tools" | "drop_native_state" | "drop_old_media";

/** A failure that another attempt may get past, as long as the client has seen no output. */
export class RemediableError extends ApiError {
  readonly remedy: Remedy;

  constructor(remedy: Remedy, kind: ErrorKind, message: string, details?: ErrorDetails) {
    super(kind, message, details);
    this.remedy = remedy;
  }
}
