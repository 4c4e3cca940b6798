import { deviation, fault } from "./rule.ts";

const HELPER = "the stream helper of openai for JavaScript";
const BOTH = `${HELPER} and @ai-sdk/openai-compatible`;

/** The rules of Chat Completions. */
export const CHAT_RULES = {
  "chat-chunk": fault(
    "Every frame is a chunk with a list of choices, or an error.",
    'Give a usage chunk "choices": []. As a heartbeat, send an SSE comment.',
    BOTH,
  ),
  "chat-fields": deviation(
    "Every chunk has an id, object, created and model.",
    "Repeat the four fields in each chunk.",
  ),
  "chat-id-stable": deviation(
    "Every chunk has the same id.",
    "Mint the completion's id once, and use it in every chunk.",
  ),
  "chat-choice-index": fault(
    "Choices have consecutive indexes from 0.",
    "Put the choice's index on each of its deltas.",
    HELPER,
  ),
  "chat-role": fault(
    "Every choice has the role assistant.",
    'Put "role": "assistant" in the first delta of each choice.',
    HELPER,
  ),
  "chat-content-text": fault(
    "Content and refusals are strings or null.",
    "Send text as a string, and reasoning in a field of its own.",
    HELPER,
  ),
  "chat-usage": deviation(
    "Usage has its three totals.",
    "Send prompt_tokens, completion_tokens and total_tokens.",
  ),
  "chat-done": deviation(
    "A stream that does not fail ends with one [DONE], and a blank line.",
    "End with one data: [DONE] frame.",
  ),
  "chat-error-form": fault(
    "An error is an object with a message.",
    'Send {"error":{"message":…,"type":…,"code":…}}.',
  ),
  "chat-error-last": deviation(
    "Only [DONE] follows an error.",
    "Send no chunk after the error, and above all no finish_reason.",
  ),

  "chat-finish-present": fault(
    "Every choice has a finish_reason, unless the stream ends with an error.",
    "End with one or the other on every path. Check proxies' time-outs.",
    BOTH,
  ),
  "chat-finish-once": deviation(
    "A choice has one finish_reason.",
    'Send it once, and give the usage chunk "choices": [].',
  ),
  "chat-finish-last": fault(
    "No output of a choice follows its finish_reason.",
    "Hold the finish_reason until the choice's last delta.",
  ),
  "chat-finish-known": deviation(
    "A finish_reason is stop, length, tool_calls, content_filter or function_call.",
    "Translate the engine's reason, and report a failure as an error.",
  ),
  "chat-finish-agrees": fault(
    "A choice that finishes with tool_calls has a call.",
    "Choose the finish_reason by the calls that were sent.",
  ),
  "chat-finish-calls": deviation(
    "A choice with calls does not finish with stop.",
    "Finish with tool_calls. OpenAI too says stop if tool_choice names a function.",
  ),

  "chat-call-index": fault(
    "A choice's calls have consecutive indexes from 0, which each fragment gives.",
    "Number the calls by themselves, and put the index on every fragment.",
    HELPER,
  ),
  "chat-call-identified": fault(
    "A call's first fragment has its id, type and name.",
    "Mint the id, and hold a call back until its name is known.",
    `${HELPER} (type)`,
  ),
  "chat-call-named-once": fault(
    "Later fragments of a call have no id and no name.",
    "Send only the index and the arguments after the first fragment, and a new index for a new call.",
    "the stream helper of openai for Python, which joins the repeats",
  ),
  "chat-call-id-unique": fault(
    "No two calls of a choice share an id.",
    "Mint an id for each call. Engines repeat theirs.",
  ),
  "chat-call-arguments": fault(
    "A call's arguments add up to a JSON object, unless the choice is cut.",
    'Send each piece once, "{}" for no arguments, and the finish_reason length for a cut call.',
  ),
};
