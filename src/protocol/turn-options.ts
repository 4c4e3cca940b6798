import type { JsonObject } from "../base/json.ts";
import { unsupported } from "./request.ts";
import type { Tool } from "./tools.ts";

/** The limits of `stopSequences`, which Callsign looks for itself in every piece of a reply. */
export const MAX_STOP_SEQUENCES = 64;
export const MAX_STOP_LENGTH = 256;

/** Refuses more or longer stop strings than Callsign will look for. */
export function checkStops(stops: string[], maxCount = MAX_STOP_SEQUENCES): void {
  if (stops.length <= maxCount && stops.every(({ length }) => length <= MAX_STOP_LENGTH)) return;
  throw unsupported("stop", `Send at most ${maxCount} strings of ${MAX_STOP_LENGTH} characters.`);
}

/**
 * What other APIs can ask of a turn, and the Responses API has no field for. A front end sets these
 * on the request that it has parsed. They are never echoed.
 */
export interface TurnOptions {
  /** Text that the reply is to continue. It is no part of the input, and none of the output. */
  prefill?: string;
  /**
   * Strings that end the reply where a message first holds one. Unlike `stop`, they never act inside
   * reasoning or a call, and the ending names the one that matched.
   */
  stopSequences?: string[];
  /** Present if the client speaks Chat Completions, and so may use an engine's own fields. */
  engineFields?: EngineRequestFields;
  /** Present if the client speaks Messages. An upstream that speaks it too is sent these. */
  messagesFields?: MessagesRequestFields;
  /** All the reasoning in the input goes back to the model, unless its profile replays none. */
  keepsReasoning?: boolean;
  /** The text of a reasoning item only stands in for its seal, in case that cannot be opened. */
  copiesSealedText?: boolean;
  /** A user's message that follows the results of calls belongs to the running tool loop. */
  textContinuesLoop?: boolean;
  /** The client cannot tell a message's phase, so it takes all the text that it sees as the answer. */
  lacksPhases?: boolean;
  /** A hosted tool that nothing serves is a 400, and is not left out. */
  needsHostedTools?: boolean;
  /** It is stored beside the response, so that a repeat of the request can be given that response. */
  fingerprint?: Fingerprint;
}

/** What tells a repeat of a request. Both fields are digests. */
export interface Fingerprint {
  body: string;
  /** The digest of the `Idempotency-Key`. A tenant can have one visible response under each. */
  key?: string;
}

/** The fields of a Chat Completions request that only the engine knows. They are sent as they are. */
export interface EngineRequestFields {
  request: JsonObject;
  /** The fields of assistant messages and of calls, each by the id of its item. */
  messages: ReadonlyMap<string, JsonObject>;
  calls: ReadonlyMap<string, JsonObject>;
  /** The names under which the client's messages had their reasoning. */
  reasoning: string[];
}

/** The parts of a Messages request as the client wrote them, with all that only Anthropic reads. */
export interface MessagesRequestFields {
  /** The `anthropic-beta` header. */
  betas: string | undefined;
  /** The request's fields that items, tools and options do not stand for, such as `thinking`. */
  body: JsonObject;
  /** The blocks of `system`, and the instructions that were made of them. */
  system: JsonObject[];
  instructions: string;
  /**
   * Each tool, with the turn's tool that stands for it. Anthropic's tool search has none. A hidden
   * tool is a deferred one that the turn does not offer yet.
   */
  tools: { written: JsonObject; tool: Tool | undefined; isHidden: boolean }[];
  /**
   * The blocks that a content part, an output or a call came from. A call is found by its item's id,
   * and the others by identity, so that one which the run has changed is not found. An empty list
   * means that an earlier entry has the block.
   */
  blocks: ReadonlyMap<object | string, JsonObject[]>;
}
