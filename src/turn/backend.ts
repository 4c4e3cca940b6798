import type { JsonObject } from "../base/json.ts";
import type { CallAttributes } from "../protocol/call-attributes.ts";
import type { ContentPart, Logprob } from "../protocol/content.ts";
import type { ErrorDetails, ErrorKind } from "../protocol/errors.ts";
import { ApiError } from "../protocol/errors.ts";
import type { PartKind, ToolProgress } from "../protocol/events.ts";
import type { OtherItemType } from "../protocol/items.ts";
import type { ReportedFields } from "../protocol/reported-fields.ts";
import type { CreateRequest } from "../protocol/request.ts";
import type { Usage } from "../protocol/response.ts";
import type { Tool, ToolChoice, ToolMode } from "../protocol/tools.ts";
import type { Adjustments } from "./adjustments.ts";
import type { FileFitter } from "./files/file-fitter.ts";
import type { NativeState } from "./history/entry.ts";
import type { Step } from "./history/steps.ts";
import type { CountRepair } from "./repairs.ts";
import type { ToolIdentity } from "./tools/list-tools.ts";

/** Translates model calls for one worker. It knows no public ids, sequence numbers or storage. */
export interface Backend {
  readonly capabilities: Capabilities;
  /**
   * Writes the model's output to `reply`, then says how it ended. It must stop when `call.signal`
   * aborts. It rejects with a `WorkerError` if another worker might do better, and with another
   * `ApiError` if the request is refused. Anything else that it throws is an internal error.
   */
  generate(call: ModelCall, reply: ReplyWriter): Promise<ReplyEnd>;
  /** Counts the tokens of a call's prompt. Returns undefined where that cannot be done exactly. */
  countTokens?(call: ModelCall): Promise<number | undefined>;
  listModels(headers?: ForwardedHeaders): Promise<string[]>;
  /** The most tokens that a prompt and its reply can have together, if known. It never rejects. */
  windowOf?(model: string, headers?: ForwardedHeaders): Promise<number | undefined>;
  /** Rejects when the worker cannot generate. */
  checkHealth(): Promise<void>;
  close(): Promise<void>;
}

/** Headers that pass from the client's request to the upstream's. */
export type ForwardedHeaders = Record<string, string>;

/** What an upstream does by itself, so that the run loop need not do it. */
export interface Capabilities {
  /** Whether the upstream runs this hosted tool, such as `web_search`. */
  runsTool(tool: Tool): boolean;
  /** It takes custom tools, namespaces and the like, so they are not lowered to functions. */
  nativeTools: boolean;
  /** It acts on a `configuration_update` item and on `prewarm`. */
  nativeItems: boolean;
  /** It obeys every form of `tool_choice`, so its list of tools is not narrowed. */
  toolChoice: boolean;
  /**
   * Set this if the model reads its call ids in the prompt, as Mistral's and Kimi's do. The ids are
   * then sealed into the response, so that they come back even from a client that replays history.
   */
  readsCallIds: boolean;
  /** Whether it takes this list as `stop`. If not, the pipeline looks for the strings itself. */
  takesStops?(stops: string[]): boolean;
  /** The front end's API that it speaks too, so that a client of that API may use its own fields. */
  clientApi?: "chat" | "messages";
  /** `fitBackend` adds this from the upstream's profile. Without it, files stay as they were given. */
  files?: FileFitter;
}

/** The capabilities of an upstream that knows only plain functions. */
export const BASIC_CAPABILITIES: Capabilities = {
  runsTool: () => false,
  nativeTools: false,
  nativeItems: false,
  toolChoice: false,
  readsCallIds: false,
};

/** One request to a model, in terms that any backend can render. */
export interface ModelCall {
  /** The upstream's name for the model. */
  model: string;
  /** The instructions and options. Input and tools are in the fields below. */
  request: Omit<CreateRequest, "input" | "tools" | "tool_choice">;
  steps: Step[];
  tools: Tool[];
  toolChoice: ToolChoice;
  /** The calls that the pipeline will allow, for a backend that can constrain its model to them. */
  policy: ToolPolicy;
  adjustments?: Adjustments;
  signal: AbortSignal;
  headers?: ForwardedHeaders;
  /** Present when the turn is traced. */
  tap?: Tap;
  /** Present when the steps begin with a history that earlier turns have sent too. */
  storedHistory?: StoredHistory;
  /** For each part in the steps that stands for a file, the part that the client gave. */
  givenParts?: ReadonlyMap<ContentPart, ContentPart>;
}

/** Lets a backend keep what it has rendered, for the next turn of the same history. */
export interface StoredHistory {
  /** A key for a `WeakMap`. It is the same object for as long as the history is cached. */
  key: object;
  /** The history's size. What is kept has to stay near that, since only that much is in the budget. */
  size: number;
}

/** Receives a copy of what is sent to a worker and of what comes back, without the headers. */
export interface Tap {
  sent(request: { protocol: string; path: string; body: string | Buffer }): void;
  answered(status: number): void;
  received(chunk: Buffer): void;
}

/** Any `tool_choice`, reduced to a mode and perhaps the only tools that may be called. */
export interface ToolPolicy {
  mode: ToolMode;
  only?: ToolIdentity[];
}

/** How a model's reply ended. */
export interface ReplyEnd {
  /** Only "stop" is a success. "steered" ends a reply between two items, so no item is cut. */
  reason: "stop" | "max_output_tokens" | "content_filter" | "steered" | "other";
  /** With the reason "other", the upstream's own name for why the reply is incomplete. */
  otherReason?: string;
  /** With the reason "stop", the one of the request's `stopSequences` that ended the reply. */
  stopSequence?: string;
  usage?: Usage;
  serviceTier?: string;
  reported?: ReportedFields;
  /** Present only if the client speaks the upstream's own API. */
  engineFields?: EngineReplyFields;
  /** The upstream reported a call, but sent none. This is thrown unless one is recovered from text. */
  missingCall?: ApiError;
  /**
   * Present if the engine may not have enforced `text.format`. The pipeline then validates the
   * answer, as it always does for a strict format.
   */
  unenforcedFormat?: {
    /** Only the last message must fit the format. By default, all but commentary must, joined. */
    lastMessageOnly?: boolean;
  };
}

/** The fields of a reply that only the upstream knows, by where they stood. */
export interface EngineReplyFields {
  /** The fields at the top of the reply. */
  completion: JsonObject;
  usage: JsonObject;
  choice?: JsonObject;
  message?: JsonObject;
  /** The fields of each call, by the upstream's id for it. */
  calls?: ReadonlyMap<unknown, JsonObject>;
}

/** What a backend writes a reply to. Items appear in the order in which they are opened. */
export interface ReplyWriter {
  /** The upstream has taken the request. A later error fails the response, and is no HTTP error. */
  accepted(): void;
  openText(start: TextStart): TextWriter;
  openCall(start: CallStart): CallWriter;
  /** Opens an item that is passed on as it is given, such as a hosted tool's call. */
  openOther(item: OtherFields): OtherWriter;
  /** Counts a fault of the upstream's that was mended, for the metrics and the console. */
  repaired: CountRepair;
  /** While the client is behind, returns a promise that settles once it has caught up. */
  backlog(): Promise<void> | undefined;
}

export interface TextStart {
  type: "message" | "reasoning";
  phase?: string;
}

export interface TextWriter {
  readonly native: NativeState;
  /** False once the client has been told that the item is done. It takes no more text then. */
  readonly isOpen: boolean;
  /**
   * Whether the backend has called `close`. The reply's last item is then still `isOpen`, because
   * only the end of the reply tells whether it was cut.
   */
  readonly isClosed: boolean;
  phase: string | undefined;
  /** All the text of one kind that has been written. */
  textOf(kind: PartKind): string;
  /** Begins a part. `write` does so by itself whenever the kind changes. */
  startPart(kind: PartKind): void;
  write(kind: PartKind, text: string, logprobs?: Logprob[]): void;
  annotate(annotation: JsonObject): void;
  close(): void;
}

/** Whether a message says anything, as text or as a refusal. */
export function hasText(message: TextWriter): boolean {
  return (message.textOf("output_text") + message.textOf("refusal")).trim() !== "";
}

export interface CallStart {
  type: "function_call" | "custom_tool_call";
  name: string;
  namespace?: string;
  attributes?: CallAttributes;
}

export interface CallWriter {
  readonly native: NativeState;
  /** A pipeline stage has dropped the call, so no client will see it. */
  readonly isDropped?: boolean;
  /** Appends to the call's arguments, or to a custom tool's input. */
  write(text: string): void;
  /**
   * Declares the call whole, with any attributes that were not known at its start. A call that is
   * never closed ends as incomplete.
   */
  close(attributes?: CallAttributes): void;
}

/** An item of a type other than a message, reasoning or a function call. It may lack its id. */
export interface OtherFields {
  type: OtherItemType;
  [field: string]: unknown;
}

export interface OtherWriter {
  readonly native: NativeState;
  /** Passes on a progress event, under the item's public id and index. */
  relay(event: ToolProgress): void;
  close(item: OtherFields): void;
}

/** What a second attempt on the same worker should do differently. */
export type RetryStrategy = "repeat" | "narrow_tools" | "drop_native_state" | "drop_old_media";

/** A failure that a second attempt may get past, as long as the client has seen no output. */
export class RetryableError extends ApiError {
  readonly strategy: RetryStrategy;

  constructor(strategy: RetryStrategy, kind: ErrorKind, message: string, details?: ErrorDetails) {
    super(kind, message, details);
    this.strategy = strategy;
  }
}
