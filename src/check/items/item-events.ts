export type PartListName = "content" | "summary";

/** How an event changes the item that it names. */
export type ItemEventEffect =
  | { kind: "part-added" | "part-done"; list: PartListName }
  | { kind: "part-text" | "annotation"; list: PartListName; partType: string }
  | { kind: "call-input"; itemType: string }
  | { kind: "hosted-input"; itemType: string; field: string }
  | { kind: "progress"; itemType: string };

function partEvents(prefix: string, list: PartListName): [string, ItemEventEffect][] {
  return [
    [`${prefix}.added`, { kind: "part-added", list }],
    [`${prefix}.done`, { kind: "part-done", list }],
  ];
}

function deltaEvents(prefix: string, effect: ItemEventEffect): [string, ItemEventEffect][] {
  return [
    [`${prefix}.delta`, effect],
    [`${prefix}.done`, effect],
  ];
}

function textOf(list: PartListName, partType: string): ItemEventEffect {
  return { kind: "part-text", list, partType };
}

function inputOf(itemType: string): ItemEventEffect {
  return { kind: "call-input", itemType };
}

function progressEvents(itemType: string, running: string): [string, ItemEventEffect][] {
  return ["in_progress", running, "completed"].map((stage) => [
    `response.${itemType}.${stage}`,
    { kind: "progress", itemType },
  ]);
}

/** The events that build up an item. Any other is only checked for naming an item that is open. */
export const ITEM_EVENTS: ReadonlyMap<string, ItemEventEffect> = new Map([
  ...partEvents("response.content_part", "content"),
  ...partEvents("response.reasoning_summary_part", "summary"),

  ...deltaEvents("response.output_text", textOf("content", "output_text")),
  ...deltaEvents("response.refusal", textOf("content", "refusal")),
  ...deltaEvents("response.reasoning_summary_text", textOf("summary", "summary_text")),

  // OpenAI and Open Responses name the same events differently.
  ...deltaEvents("response.reasoning_text", textOf("content", "reasoning_text")),
  ...deltaEvents("response.reasoning", textOf("content", "reasoning_text")),

  ...deltaEvents("response.function_call_arguments", inputOf("function_call")),
  ...deltaEvents("response.custom_tool_call_input", inputOf("custom_tool_call")),

  ...progressEvents("web_search_call", "searching"),
  ...progressEvents("file_search_call", "searching"),
  ...progressEvents("code_interpreter_call", "interpreting"),
  ...progressEvents("image_generation_call", "generating"),
  ...deltaEvents("response.code_interpreter_call_code", {
    kind: "hosted-input",
    itemType: "code_interpreter_call",
    field: "code",
  }),

  [
    "response.output_text.annotation.added",
    { kind: "annotation", list: "content", partType: "output_text" },
  ],
]);

/** Maps each type of call whose input arrives in deltas to the field that holds the input. */
export const INPUT_FIELDS: ReadonlyMap<unknown, string> = new Map([
  ["function_call", "arguments"],
  ["custom_tool_call", "input"],
]);
