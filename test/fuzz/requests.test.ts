import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { assistant, call, output, user, WEATHER } from "../support/items.ts";
import { startWithSocket } from "../support/socket.ts";
import { damaged, mutated, runs } from "./arbitraries.ts";

const ITEMS = [
  { id: "m", type: "message", ...user([{ type: "input_text", text: "Hi" }]) },
  user([{ type: "input_image", image_url: "data:image/png;base64,AA==", detail: "low" }]),
  { type: "reasoning", summary: [{ type: "summary_text", text: "Hm" }], encrypted_content: "x" },
  call("a"),
  output("a"),
  { type: "custom_tool_call", call_id: "b", name: "patch", input: "x" },
  { type: "custom_tool_call_output", call_id: "b", output: [{ type: "input_text", text: "ok" }] },
  { type: "shell_call", call_id: "c", action: { commands: ["ls"] } },
  { type: "shell_call_output", call_id: "c", output: [{ stdout: "", outcome: { type: "exit" } }] },
  { type: "apply_patch_call", call_id: "d", operation: { type: "delete_file", path: "a" } },
  { type: "apply_patch_call_output", call_id: "d", status: "completed", output: "ok" },
  { type: "tool_search_call", call_id: "e", execution: "client", arguments: { query: "a" } },
  { type: "tool_search_output", call_id: "e", tools: [{ ...WEATHER, name: "found" }] },
  { type: "mcp_call", server_label: "s", name: "n", arguments: "{}", output: "ok", error: null },
  assistant([{ type: "output_text", text: "Done", annotations: [] }]),
  user("Go on"),
];

const TURN = {
  model: "test-model",
  input: ITEMS,
  instructions: "Be brief",
  tools: [
    WEATHER,
    { type: "custom", name: "patch", format: { type: "grammar", syntax: "lark", definition: "a" } },
    { type: "namespace", name: "space", tools: [{ ...WEATHER, name: "inner" }] },
    { type: "tool_search", execution: "client", description: "Finds", parameters: {} },
    { type: "shell", environment: { type: "local" } },
    { type: "web_search" },
  ],
  tool_choice: { type: "allowed_tools", tools: [{ type: "function", name: "get_weather" }] },
  text: { format: { type: "json_schema", name: "a", schema: { type: "object" } } },
  reasoning: { effort: "low", summary: "auto" },
  include: ["reasoning.encrypted_content"],
  metadata: { a: "b" },
  stop: ["x"],
  truncation: "auto",
  max_output_tokens: 100,
  stream: false,
  store: true,
  conversation: null,
  previous_response_id: null,
};

const SLOW = { timeout: 120_000 };

const badly = (body) =>
  fc.oneof(
    { arbitrary: mutated(body).map((value) => Buffer.from(JSON.stringify(value))), weight: 5 },
    { arbitrary: damaged(Buffer.from(JSON.stringify(body))), weight: 1 },
  );

// The router also fails its test if it logs an internal error.
describe("a request with odd parts is served or refused, and never a 5xx,", SLOW, () => {
  it.each([
    ["/v1/responses", TURN, 200],
    ["/v1/responses/compact", { model: TURN.model, input: ITEMS, instructions: "Be brief" }, 60],
    ["/v1/conversations", { items: ITEMS, metadata: { a: "b" } }, 100],
  ])("at %s", async (path, body, count) => {
    const { callsign } = await startWithEngine([textReply("{}")]);
    await callsign.post(path, body);

    async function check(bytes) {
      const { status, text, error } = await callsign.request("POST", path, bytes);
      expect([200, 400, 404], text).toContain(status);
      if (status !== 200) expect(error.message).toBeTypeOf("string");
    }
    await fc.assert(fc.asyncProperty(badly(body), check), runs(count));
  });

  it.each([
    ["response.create", { ...TURN, stream_id: "lane", generate: true }],
    ["response.steer", { previous_response_id: "resp_1", input: [user(ITEMS[0].content)] }],
  ])("as a WebSocket's %s", async (type, fields) => {
    const { socket } = await startWithSocket([textReply("{}")]);
    const isLast = ({ type }) => /^(error|response\.(completed|steer\.failed))$/.test(type);

    async function check(bytes) {
      socket.raw.send(bytes.toString());
      let frame = await socket.next();
      while (!isLast(frame)) frame = await socket.next();
      if (frame.type === "error") expect([400, 404], JSON.stringify(frame)).toContain(frame.status);
    }
    await fc.assert(fc.asyncProperty(badly({ type, ...fields }), check), runs(100));
    expect((await socket.turn({ input: "Still there?" })).status).toBe("completed");
  });
});
