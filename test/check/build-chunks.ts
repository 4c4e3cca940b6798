export const FIELDS = { id: "chatcmpl-1", object: "chat.completion.chunk", created: 1, model: "m" };
export const USAGE_CHUNK = {
  ...FIELDS,
  choices: [],
  usage: { prompt_tokens: 9, completion_tokens: 3, total_tokens: 12 },
};
export const ERROR_CHUNK = { error: { message: "The engine died.", type: "server_error" } };

export const chunk = (delta, finish_reason = null, index = 0) => ({
  ...FIELDS,
  choices: [{ index, delta, finish_reason }],
});

export const opening = (index, id, changes = {}) => ({
  tool_calls: [
    { index, id, type: "function", function: { name: "get_weather", arguments: "" }, ...changes },
  ],
});

export const piece = (index, text, changes = {}) => ({
  tool_calls: [{ index, function: { arguments: text }, ...changes }],
});

/** The frames of a completion with these deltas. */
export const chatFrames = (reason, ...deltas) => [
  chunk({ role: "assistant", content: "" }),
  ...deltas.map((delta) => chunk(delta)),
  chunk({}, reason),
  USAGE_CHUNK,
  "[DONE]",
];

/** Fills in what the tests' short frames leave out: the common fields, the role and calls' types. */
export function toSoundChunks(frames) {
  const typed = (key, value) =>
    key === "tool_calls"
      ? value.map((call) => (call.function.name ? { type: "function", ...call } : call))
      : value;
  const fill = (frame) => ({ ...FIELDS, ...JSON.parse(JSON.stringify(frame), typed) });

  return [
    chunk({ role: "assistant" }),
    ...frames.map((frame) => (typeof frame === "string" ? frame : fill(frame))),
  ];
}
