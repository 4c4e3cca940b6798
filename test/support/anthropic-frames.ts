// The blocks, messages and events of an upstream that speaks Anthropic's Messages API.

let lastId = 0;

export const text = (said, fields) => ({ type: "text", text: said, ...fields });
export const thinking = (thought, signature = "signed") => ({
  type: "thinking",
  thinking: thought,
  signature,
});
export const redacted = (data) => ({ type: "redacted_thinking", data });

export function toolUse(name, input = {}, fields = {}) {
  return {
    type: "tool_use",
    id: `toolu_${++lastId}`,
    name,
    input,
    caller: { type: "direct" },
    ...fields,
  };
}

/** The two blocks of a search that Anthropic has run. */
export function search(query, url = "https://example.com/") {
  const id = `srvtoolu_${++lastId}`;
  const page = {
    type: "web_search_result",
    url,
    title: "A page",
    encrypted_content: "theirs",
    page_age: null,
  };
  return [
    { type: "server_tool_use", id, name: "web_search", input: { query } },
    { type: "web_search_tool_result", tool_use_id: id, content: [page] },
  ];
}

export function messageOf(content, fields = {}) {
  return {
    id: "msg_up",
    type: "message",
    role: "assistant",
    model: "claude",
    content,
    stop_reason: content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: { input_tokens: 10, output_tokens: 5 },
    ...fields,
  };
}

export const says = (said = "Sunny.") => messageOf([text(said)]);
export const calls = (name, input = {}) => messageOf([toolUse(name, input)]);

/** The stream of a message. */
export function eventsOf({
  content,
  usage,
  stop_reason,
  stop_sequence,
  stop_details,
  container,
  ...head
}) {
  const started = {
    ...head,
    content: [],
    stop_reason: null,
    usage: { ...usage, output_tokens: 1 },
  };
  const delta = { stop_reason, stop_sequence, stop_details, container };
  return [
    { type: "message_start", message: started },
    { type: "ping" },
    ...content.flatMap((block, index) => {
      const [content_block, ...deltas] = piecesOf(block);
      return [
        { type: "content_block_start", index, content_block },
        ...deltas.map((each) => ({ type: "content_block_delta", index, delta: each })),
        { type: "content_block_stop", index },
      ];
    }),
    { type: "message_delta", delta, usage: { ...usage, input_tokens: null } },
    { type: "message_stop" },
  ];
}

/** A block as it starts, followed by its deltas. */
function piecesOf(block) {
  if (block.type === "text") {
    const citations = (block.citations ?? []).map((citation) => ({
      type: "citations_delta",
      citation,
    }));
    return [text(""), ...citations, { type: "text_delta", text: block.text }];
  }
  if (block.type === "thinking") {
    return [
      thinking("", ""),
      { type: "thinking_delta", thinking: block.thinking },
      { type: "signature_delta", signature: block.signature },
    ];
  }
  if (!block.input) return [block];
  const json = JSON.stringify(block.input);
  const pieces = json === "{}" ? [""] : ["", json.slice(0, 3), json.slice(3)];
  return [
    { ...block, input: {} },
    ...pieces.map((partial_json) => ({ type: "input_json_delta", partial_json })),
  ];
}

export const errorBody = (type, message) => ({ type: "error", error: { type, message } });
