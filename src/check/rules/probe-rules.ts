import { deviation, fault } from "./rule.ts";

/** The rules that no single reply can break. Only a probe of a live server checks them. */
export const PROBE_RULES = {
  "request-served": fault(
    "A valid request is served, and its turn does not fail.",
    "Look for the cause in the server's log. --save keeps the request.",
  ),
  "reply-ends": fault(
    "A reply ends, within the limits on time and size.",
    "Raise --timeout if the server is just slow. Else look at its log, and at proxies on the way.",
  ),
  "reply-streamed": fault(
    "A request for a stream is answered with events.",
    'Answer "stream": true with server-sent events.',
  ),
  "output-paired": fault(
    "A call's output is taken by the call's id alone, in any order, and reaches the model.",
    "Pair outputs with calls by the call_id that was streamed. An output needs no id.",
  ),
  "stored-matches": fault(
    "A stored response equals the streamed one.",
    "Store the response that the terminal event carries, before that event is sent.",
  ),
  "state-kept": fault(
    "A previous_response_id brings its context, and an unknown one is refused.",
    "Store each turn before its terminal event, and load the chain. Else refuse the parameter.",
  ),
  "cut-reported": fault(
    "A reply that the token limit cut says so.",
    "End with response.incomplete and the reason max_output_tokens.",
  ),
  "limit-obeyed": deviation(
    "A reply keeps to its token limit.",
    "Pass the limit on to the engine, and count reasoning against it.",
  ),
  "usage-sent": deviation(
    "A Chat stream has usage if the request asks for it.",
    "Answer stream_options.include_usage with a last chunk that holds the counts.",
  ),
  "system-kept": fault(
    "A system message in the middle of a conversation reaches the model.",
    "Turn it into user text where it stands. Claude Code sends one in its first request.",
  ),
  "tokens-counted": fault(
    "count_tokens, if it is served, gives a count that grows with the prompt.",
    "Count or estimate the prompt's tokens. Else answer 404, which clients expect.",
  ),
  "invalid-refused": fault(
    "An invalid request is refused with a status from 400 to 499.",
    "Validate the request first. The SDKs send it again after a 5xx.",
  ),
  "calls-parsed": fault(
    "A call comes back as a call, not as markup in the content or the reasoning.",
    "Start the engine with the tool parser that fits the model.",
  ),
  "prompt-whole": fault(
    "A Chat engine reads a whole prompt, or refuses it.",
    "Give it a window that fits your prompts. For Ollama, set OLLAMA_CONTEXT_LENGTH.",
  ),
  "gemini-finish-present": fault(
    "A reply has a finishReason, unless its prompt is blocked or it fails.",
    "Send one in the last frame. The stream has no other end, so without it a reply looks cut.",
  ),
  "gemini-call-form": fault(
    "A functionCall has a name, and its args are an object.",
    "Parse the model's arguments, and send each call whole, in one part.",
  ),
  "gemini-usage": deviation(
    "A reply has usageMetadata with a promptTokenCount.",
    "Send the total counts in the last frame.",
  ),
  "gemini-error-form": deviation(
    "An error nests a code, a message and a status.",
    'Answer as in {"error": {"code": 400, "message": "…", "status": "INVALID_ARGUMENT"}}.',
  ),
};
