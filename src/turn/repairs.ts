/** Everything that Callsign mends on an upstream's behalf. A test holds the docs to this list. */
export const REPAIRS = [
  // In a Responses stream
  "ids_changed",
  "calls_reordered",
  "arguments_extended",
  "arguments_respelt",
  "text_extended",
  "item_unannounced",
  "item_only_in_terminal",
  "terminal_without_calls",

  // In Chat Completions fragments
  "call_index_missing",
  "call_index_reused",
  "call_index_changed",
  "call_id_missing",
  "call_id_reused",
  "arguments_repeated",
  "arguments_cumulative",

  // In a model's own tokens
  "header_malformed",
  "output_overran",

  // In any reply
  "arguments_empty",
  "cut_unreported",
  "call_suppressed",
  "name_qualified",
  "input_misnamed",
  "reasoning_in_tags",

  // In the history that is rendered for an upstream
  "output_orphaned",
  "call_interrupted",
  "history_arguments_invalid",
  "history_name_invalid",
  "history_item_omitted",
  "history_text_invalid",
  "reasoning_unsealable",
  "reasoning_filled",
  "signature_filled",
  "assistant_inserted",
  "user_inserted",

  // By a second attempt
  "retried",
  "reasoning_rejected",
  "media_rejected",
  "history_truncated",
] as const;

export type Repair = (typeof REPAIRS)[number];

export type CountRepair = (kind: Repair) => void;
