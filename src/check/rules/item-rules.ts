import { deviation, fault, STREAM_HELPERS } from "./rule.ts";

/** The rules about output items, their parts and their text. */
export const ITEM_RULES = {
  "item-announced": fault(
    "An item is announced before any other event about it.",
    "Send response.output_item.added first, for text that follows reasoning too.",
    `${STREAM_HELPERS}, @ai-sdk/openai 3 and LangChain`,
  ),
  "item-index": fault(
    "Items are announced at consecutive indexes from 0.",
    "Give each item its place in the response's output as output_index.",
    `${STREAM_HELPERS}, the AI SDK and LangChain`,
  ),
  "item-identified": fault(
    "An item is announced with a type and an id; a call, with its name.",
    "Mint the ids before the item is announced, and hold a call back until its name is known.",
    "the AI SDK and the stream helper of openai 7",
  ),
  "item-starts-empty": fault(
    "An item is announced with empty content, summary or arguments.",
    "Announce the field as present and empty, and send its value in deltas.",
    `${STREAM_HELPERS}, the AI SDK and LangChain`,
  ),
  "item-reference": fault(
    "An event's item_id and output_index name one item of the right type.",
    "Put the item_id and output_index that were announced on every event of the item.",
    `${STREAM_HELPERS}, the AI SDK and LangChain`,
  ),
  "item-identity-stable": fault(
    "An item's id, type, call_id and name never change.",
    "Mint ids once, and build the terminal output from the streamed items, in their order.",
    "the stream helper of openai 7 and @ai-sdk/openai 3 (id); Codex answers the streamed call_id",
  ),
  "item-id-unique": fault("No two items share an id.", "Mint a new id for each item."),
  "item-done": fault(
    "Every item gets output_item.done, unless it is a cut call or the response fails.",
    "Close each item with response.output_item.done before the terminal event.",
    "Codex and the AI SDK, which never run the call",
  ),
  "item-done-before-failure": deviation(
    "Messages and reasoning are closed before a failure.",
    "Close them with the status incomplete, so that clients keep their text.",
  ),
  "item-done-last": fault(
    "Nothing about an item follows its output_item.done.",
    "Close an item once, at its end. Open a new one for text that comes later.",
  ),
  "item-status": fault(
    "A done message or function call is completed or incomplete.",
    "Set the status of each message and call.",
    "the Agents SDK and the AI SDK",
  ),
  "item-lists": fault(
    "Whole reasoning has a summary list, and whole text an annotations list.",
    "Send [] where there are none.",
    "the Agents SDK, the AI SDK and Codex (summary); LangChain and the AI SDK (annotations)",
  ),

  "part-announced": fault(
    "A part is announced before it is streamed or listed in a done item.",
    "Send content_part.added or reasoning_summary_part.added before a part's first delta.",
    STREAM_HELPERS,
  ),
  "part-index": fault(
    "An item's parts have consecutive indexes from 0, which each of their events gives.",
    "Put the part's place in its item on every event, as content_index or summary_index.",
    STREAM_HELPERS,
  ),
  "part-starts-empty": fault(
    "A part is announced with empty text and annotations.",
    'Announce it with "text": "", and output_text with "annotations": [] too.',
    "LangChain (annotations)",
  ),
  "part-type": fault(
    "A part has the type that its events are for, from first to last.",
    "Use output_text, refusal, reasoning_text and summary_text each with its own events.",
  ),
  "part-done": deviation(
    "Every part is closed before its item is.",
    "Send content_part.done or reasoning_summary_part.done before output_item.done.",
  ),
  "part-done-last": fault(
    "Nothing about a part follows its done event.",
    "Open a new part for text that comes later.",
  ),

  "deltas-add-up": fault(
    "The deltas add up to the done event, the done part and the done item.",
    "Send all of the text as deltas, once, and make the final value their sum.",
    "LangChain (arguments and text) and the AI SDK (text), which keep the deltas",
  ),
  "annotations-add-up": deviation(
    "A done part has the annotations that were streamed.",
    "Send output_text.annotation.added for each annotation, numbered from 0.",
  ),
  "annotation-in-text": deviation(
    "An annotation's offsets lie within its part's text.",
    "Count them from the start of the part, in the text that the client gets.",
  ),
  "logprobs-add-up": deviation(
    "Done text has as many logprobs as its deltas had.",
    "Repeat the deltas' logprobs in the done text.",
  ),
  "text-done": deviation(
    "Whole text, arguments and input get a done event of their own.",
    "Send the matching .done event after the last delta.",
  ),
  "text-done-last": fault(
    "Text, arguments and input do not go on after their done event.",
    "Send the done event once, after the last delta.",
  ),

  "call-id-distinct": deviation(
    "A call's call_id differs from its id.",
    "Mint the two apart, so that code which pairs by the wrong one is found out.",
  ),
  "call-id-unique": fault(
    "No two calls share a call_id.",
    "Mint a call_id for each call. Engines repeat theirs.",
    "the Agents SDK and the stream helper of openai 7",
  ),
  "call-arguments-json": fault(
    "A completed function call has whole JSON arguments.",
    'Send "{}" for a call without arguments, and mark a call that was cut as incomplete.',
    "LangChain, which mends cut JSON and runs the call",
  ),
  "call-cut-not-done": fault(
    "An incomplete call gets no done event for its arguments or input.",
    "Send that event only for a call that is whole.",
  ),
  "call-failed-not-done": fault(
    "In a failed stream no call gets a done event.",
    "Hold the calls' done events until the response is sure to succeed.",
    "Codex, which runs the call all the same",
  ),
  "call-failed-incomplete": fault(
    "A failed response lists its unfinished calls as incomplete.",
    "Set their status to incomplete, so that nobody runs them.",
  ),
  "call-held": deviation(
    "Nothing is announced or streamed once a call is done.",
    "Hold the calls' done events until the turn is stored, so that their outputs find it.",
  ),
};
