import { deviation, fault } from "./rule.ts";

const SDK = "@anthropic-ai/sdk";
const AI_SDK = "@ai-sdk/anthropic";
const BOTH = `${SDK} and ${AI_SDK}`;

/** The rules of Anthropic's Messages API. */
export const MESSAGES_RULES = {
  "messages-event-line": fault(
    "Every frame has an event: line that equals its data's type.",
    "Write the event's type on an event: line before its data.",
    `${SDK}, which skips a frame without one`,
  ),
  "messages-event-known": fault(
    "Every event is one of the Messages API.",
    "Leave the event out. As a heartbeat, send ping.",
    AI_SDK,
  ),
  "messages-no-done": deviation(
    "The stream has no [DONE].",
    "Close the stream after message_stop.",
  ),
  "messages-start-first": fault(
    "message_start comes once, before all but ping and error.",
    "Send one message_start, even if the turn asks the engine several times.",
    SDK,
  ),
  "messages-fields": fault(
    "A message has its id, type, role, model and content.",
    'Give it an id, a model, "type": "message", "role": "assistant" and a list of blocks. Thinking needs a signature, which may be empty.',
    `${SDK} (content) and ${AI_SDK} (signature)`,
  ),
  "messages-usage": fault(
    "A message counts its input and output tokens, and message_delta its output tokens.",
    "Send an estimate in message_start, and the true totals in message_delta.",
    BOTH,
  ),
  "messages-order": fault(
    "No block goes on after the stop reason, and nothing follows message_stop.",
    "Hold message_delta and message_stop until every block has stopped.",
  ),
  "messages-end-present": fault(
    "A stream ends with message_stop or error.",
    "End with one of them on every path. Check proxies' time-outs.",
    SDK,
  ),
  "messages-stop-reason": fault(
    "A message ends with one of the API's stop reasons.",
    "Translate the engine's finish reason, and send it in message_delta before message_stop.",
  ),
  "messages-stop-agrees": fault(
    "A finished message stops for tool_use if it has a tool_use block, and only then.",
    "Choose the stop reason by the blocks that were sent, not by the engine's finish reason.",
  ),
  "messages-stop-sequence": deviation(
    "A message that stops for stop_sequence names the sequence.",
    "Put the sequence that matched in stop_sequence.",
  ),
  "messages-error-form": fault(
    "An error has the type error, and nests an error with a type and a message.",
    'Send {"type":"error","error":{"type":…,"message":…}}, as an event and as a body.',
  ),
  "messages-error-last": deviation(
    "Nothing follows an error event.",
    "Close the stream after the error, without message_stop.",
  ),

  "messages-block-index": fault(
    "Blocks start at consecutive indexes from 0.",
    "Give each block its place in the message's content as index.",
    BOTH,
  ),
  "messages-block-starts-empty": fault(
    "A block starts with its type, and with empty text, thinking or input.",
    'Start it with "text": "", "thinking": "" or "input": {}, and send the value in deltas.',
    BOTH,
  ),
  "messages-block-sequential": deviation(
    "A block stops before the next one starts.",
    "Send content_block_stop first. Hold back calls that the engine interleaves.",
  ),
  "messages-block-open": fault(
    "Every delta and stop names a block that is open.",
    "Start a new block for text or reasoning that resumes, and stop each block once.",
    `${SDK}, which loses the delta`,
  ),
  "messages-block-stopped": fault(
    "Every block stops, unless it is a cut call or the stream fails.",
    "Send content_block_stop before message_delta.",
    `${AI_SDK}, which loses the call`,
  ),
  "messages-delta-type": fault(
    "A delta is of a kind that its block takes, and has its value.",
    "Start a new block whenever the output changes between reasoning, text and calls.",
    BOTH,
  ),
  "messages-signature-last": fault(
    "A signature is the last delta of its thinking block.",
    "Send it once and whole, just before content_block_stop. A later one replaces it.",
  ),

  "messages-call-identified": fault(
    "A call starts with its id and name.",
    "Mint the id, and hold the block back until its name is known.",
    AI_SDK,
  ),
  "messages-call-input-field": deviation(
    "A call starts with an input field.",
    'Start it with "input": {}.',
  ),
  "messages-call-id-form": fault(
    "A call's id has only letters, digits, _ and -.",
    "Mint ids of your own. Anthropic refuses a history that holds others.",
  ),
  "messages-call-id-unique": fault(
    "No two calls of a conversation share an id.",
    "Mint a random id for each call. Engines repeat theirs, and Claude Code drops such a call.",
  ),
  "messages-call-input": fault(
    "A call's input is a JSON object, unless the message is cut.",
    "Send all of the input once, and stop for max_tokens if it was cut.",
    `${SDK}, which mends cut JSON and returns the call`,
  ),
};
