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
    "A call's output is taken by its call_id alone, in any order, and reaches the model.",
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
    "A reply that the token limit cut is incomplete.",
    "End with response.incomplete and the reason max_output_tokens.",
  ),
  "limit-obeyed": deviation(
    "A reply keeps to its token limit.",
    "Pass the limit on to the engine, and count reasoning against it.",
  ),
  "calls-parsed": fault(
    "A call comes back as a call, not as markup in the content or the reasoning.",
    "Start the engine with the tool parser that fits the model.",
  ),
  "prompt-whole": fault(
    "A Chat engine reads a whole prompt, or refuses it.",
    "Give it a window that fits your prompts. For Ollama, set OLLAMA_CONTEXT_LENGTH.",
  ),
};
