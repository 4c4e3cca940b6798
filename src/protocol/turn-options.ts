import type { JsonObject } from "../base/json.ts";

/**
 * What other APIs can ask of a turn, and the Responses API has no field for. A front end sets these
 * on the request that it has parsed. They are never echoed or stored.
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
