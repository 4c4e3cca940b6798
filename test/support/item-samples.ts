import { assistant, call, output, WEATHER } from "./items.ts";

// One of each item and content part that docs/coverage.md lists.

const ID = { id: "up_1", status: "completed" };
const LINK = { call_id: "call_1", status: "completed" };
const TIME = "2026-01-01T00:00:00Z";
const MCP_CALL = { server_label: "docs", name: "look", arguments: "{}" };
const text = (words) => [{ type: "input_text", text: words }];

/** Items that belong together, such as a call and its output. */
const GROUPS = [
  [{ type: "message", ...assistant("Yes.") }],
  [call("call_1"), output("call_1")],
  [
    { type: "custom_tool_call", ...LINK, name: "run", input: "ls" },
    { type: "custom_tool_call_output", ...LINK, output: "a.txt" },
  ],
  ...[
    ["apply_patch_call", { operation: { type: "delete_file", path: "a.txt" } }],
    ["shell_call", { action: { commands: ["ls"] } }],
    ["local_shell_call", { action: { type: "exec", command: ["ls"], env: {} } }],
    ["computer_call", { action: { type: "screenshot" } }],
    ["clock_call", {}],
    ["video_metadata_call", { execution: "client", video_id: "v" }],
    ["video_read_call", { execution: "client", video_id: "v" }],
    ["multi_agent_call", { action: "list_agents", arguments: "{}" }],
    ["program", { code: "1 + 1", fingerprint: "f" }],
  ].map(([type, fields]) => [
    { type, ...ID, ...LINK, ...fields },
    { type: `${type}_output`, ...LINK, output: "Done." },
  ]),
  [
    { type: "tool_search_call", ...LINK, execution: "client", arguments: { query: "sky" } },
    { type: "tool_search_output", ...LINK, execution: "client", tools: [WEATHER] },
  ],
  [{ type: "additional_tools", role: "developer", tools: [WEATHER] }],
  [{ type: "agent_message", author: "/root", recipient: "/root/a", content: text("Go.") }],
  [{ type: "configuration_update", reasoning: { effort: "high" } }],
  [{ type: "current_time_reminder", id: "up_1", current_time: TIME }],
  [{ type: "reasoning_deadline", id: "up_1", deadline: TIME, reason: "activated" }],
  [{ type: "mcp_call", ...ID, ...MCP_CALL, output: "Found." }],
  [
    { type: "mcp_approval_request", id: "mcpr_1", ...MCP_CALL },
    { type: "mcp_approval_response", approval_request_id: "mcpr_1", approve: false },
  ],
  ...["web_search", "file_search", "code_interpreter", "image_generation"].map((tool) => [
    { type: `${tool}_call`, ...ID },
  ]),
  [{ type: "vendor:name", ...ID }],
  [{ type: "anything_else", ...ID }],
];

const outputOf = async (callsign, request) => (await callsign.create(request)).output;

/**
 * `items` gives the sample, and `after` is what follows it in the input, by default a user's message.
 * `request` holds the other fields that the item needs in order to matter.
 */
export const ITEM_SAMPLES = [
  ...GROUPS.flatMap((items) => items.map(({ type }) => ({ type, items: () => items }))),
  {
    type: "reasoning",
    items: async (callsign) => (await outputOf(callsign, { input: "a", store: false })).slice(0, 1),
    after: [call("call_1"), output("call_1")],
  },
  {
    type: "item_reference",
    async items(callsign) {
      const { id } = (await outputOf(callsign, { input: "a" })).at(-1);
      return [{ type: "item_reference", id }];
    },
  },
  {
    type: "mcp_list_tools",
    items: () => [
      { type: "mcp_list_tools", server_label: "docs", tools: [{ name: "old", input_schema: {} }] },
    ],
    request: { tools: [{ type: "mcp", server_label: "docs" }] },
  },
  { type: "compaction_trigger", items: () => [{ type: "compaction_trigger" }], after: [] },
  {
    type: "compaction",
    items: (callsign) =>
      outputOf(callsign, { input: [assistant("Yes."), { type: "compaction_trigger" }] }),
  },
];

/** The fields of a part, by its row's variant or else by its type. */
export const PART_SAMPLES = {
  input_text: { text: "b" },
  output_text: { text: "b" },
  refusal: { refusal: "No." },
  input_image: { image_url: "data:image/png;base64,AAAA" },
  input_file: { filename: "a.txt", file_data: "data:text/plain;base64,aGk=" },
  input_audio: { audio_url: "data:audio/wav;base64,AAAA" },
  input_video_reference: { execution: "client", video_id: "v" },
  encrypted_content: { encrypted_content: "Count the files." },
  "OpenAI's ciphertext": { encrypted_content: `gAAAAAB${"x".repeat(120)}` },
};
