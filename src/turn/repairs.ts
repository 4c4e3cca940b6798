/**
 * Every kind of repair, with its description. The console shows these, and a test compares the docs
 * with them.
 */
export const REPAIRS = {
  // In a Responses stream
  ids_changed: "An item's ids changed within a stream",
  calls_reordered: "The terminal response listed calls in another order",
  arguments_extended: "Final arguments went on past the deltas",
  arguments_respelt: "Final arguments were the same JSON, written differently",
  text_extended: "Final text went on past the deltas",
  item_unannounced: "An item had no `added` event",
  item_only_in_terminal: "An item was never streamed",
  terminal_without_calls: "The terminal response listed none of the streamed calls",

  // In Chat Completions fragments
  call_index_missing: "A call's fragments had no `index`",
  call_index_reused: "Two calls had one `index`",
  call_index_changed: "One call's fragments had several",
  call_id_missing: "A call had no id",
  call_id_reused: "Two calls had one id",
  arguments_repeated: "Arguments were sent twice, or after a `{}`",
  arguments_cumulative: "Each fragment repeated the arguments so far",
  finish_reason_missing: "A reply ended in good order, but without a `finish_reason`",

  // In a model's own tokens
  header_malformed: "A Harmony message lacked a marker, or had one too many",
  output_overran: "The model went on past a stop token, or spoke as another role, and was stopped",

  // In any reply
  arguments_empty: "A call had no arguments, and got `{}`",
  cut_unreported: "The token limit or the window cut a reply that was reported as finished",
  call_suppressed: "A call broke `tool_choice` or `parallel_tool_calls`",
  name_qualified: "A tool was called as `namespace.name`",
  input_misnamed: "A custom tool's text came under another name than `input`",
  reasoning_in_tags: "Reasoning was taken out of the content",

  // In a model's calls and answers
  call_recovered: "A call came as text, and was made a call",
  call_in_reasoning: "A call was left at the end of the reasoning, and was made a call",
  name_mended: "A call's name was nearly that of one tool, and was corrected",
  json_mended: "Nearly valid JSON, as with a trailing comma, was mended",
  arguments_decoded: "Arguments were encoded twice, and were decoded",
  value_mended: "A value had the wrong shape, and was given the only one that fits its schema",
  answer_mended:
    "An answer fitted `text.format` once it had been mended, as by removing a code fence",
  call_invalid: "A call had broken JSON, did not fit its schema, or named no tool",
  answer_invalid: "An answer did not fit `text.format`",
  reply_empty: "A reply had neither text nor a call",
  invalid_call_released:
    "A call that is not `strict` was still invalid, and was left to the client",
  loop_stopped: "A reply kept repeating itself, and was ended",

  // In the history that is rendered for an upstream
  output_orphaned: "A conversation lacks the call of a stored output, which was left out",
  call_interrupted: 'A stored call without an output got an "interrupted" result',
  history_arguments_invalid: "Old arguments were not a JSON object, and were wrapped in one",
  history_name_invalid: "An old call's name had characters that providers refuse",
  history_item_omitted: "An old item or content part has no form for this upstream",
  history_text_invalid: "Half a character was replaced",
  reasoning_unsealable:
    "Replayed `encrypted_content` was not this server's, or not this tenant's, and its item was left out",
  reasoning_filled: "`missing_reasoning` was sent",
  signature_filled: "`missing_signature` was sent",
  assistant_inserted: "`assistant_after_tool` added a message",
  user_inserted: "`user_after_assistant` added a message",

  // In the options and files that an upstream is sent
  effort_changed:
    "The upstream lacks the `reasoning.effort` that was asked for, and got the nearest one, or none",
  tier_omitted: "The upstream lacks the `service_tier` that was asked for, and got none",
  schema_loosened: "The schema of a tool or a format was sent in a form that the upstream can read",
  format_in_prompt:
    "The upstream cannot enforce the `text.format`, or not beside tools, so it was put in the prompt and the answer was checked",
  prefill_asked: "The upstream cannot continue a prefill, so the model was asked to begin with it",
  file_inlined: "A file was sent as its text",
  file_omitted:
    "An earlier file, or one from a tool, is deleted, unreadable or past a limit, and the model got a notice",

  // By a second attempt
  retried: "The model was called a second time",
  asked_again: "The model was told what was wrong with its reply, and was asked again",
  request_adjusted:
    "The upstream's refusal said what it would accept, and it was called again that way",
  reasoning_rejected: "The upstream refused its own reasoning, and was called again without it",
  file_rejected:
    "The upstream refused a prompt with documents, and was called again with their text",
  media_rejected:
    "The upstream refused an image or a file, and was called again with a notice in place of all but those in the last message",
  history_truncated:
    'The context overflowed under `truncation: "auto"`, and was sent again without its oldest turns',
};

export type Repair = keyof typeof REPAIRS;

export type CountRepair = (kind: Repair) => void;
