import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { load } from "../config/load.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { startEngine, status } from "../support/engine.ts";
import { chunk } from "./build-chunks.ts";
import { callIn, startChatEngine, thinksIn } from "./mock-chat-engine.ts";
import { checkServer, digest, runCheck } from "./run-check.ts";

async function probe(habits, options = {}, path = "") {
  const { url } = await startChatEngine(habits);
  return checkServer(url + path, { protocol: "chat", ...options });
}

const refusing = (test, complaint = "No.") => ({ refuses: (body) => test(body) && complaint });
const refusingField = (...fields) => refusing((body) => fields.some((field) => field in body));
const refusingMessage = (test) => refusing(({ messages }) => messages.some(test));
const refusingRoles = (pattern) =>
  refusing(({ messages }) => pattern.test(messages.map(({ role }) => role).join(" ")));

describe("probing a Chat engine", () => {
  it.each([
    ["needs nothing", {}, {}],
    [
      "lists its model as vLLM does",
      { owner: "vllm", text: textReply("<think>a</think>b") },
      { profile: "vllm" },
    ],
    [
      "opens a think tag",
      { text: textReply("<thought>a</thought>b") },
      { think_tags: "leading", think_tag_name: "thought" },
    ],
    ["only closes one", { text: textReply("a</think>b") }, { think_tags: "inside" }],
    ["mentions one", { text: textReply("Write <think>a</think>") }, {}],
    [
      "repeats arguments",
      { calls: callIn("a", '{"city":', '{"city":"Paris"}') },
      { cumulative_arguments: true },
    ],
    [
      "cannot stream tools",
      refusing(({ tools, stream }) => tools && stream),
      { stream_tools: false },
    ],
    [
      "refuses max_tokens",
      { ...refusingField("max_tokens"), limit: "max_completion_tokens" },
      { fields: { max_tokens: "max_completion_tokens" } },
    ],
    [
      "ignores max_tokens",
      { limit: "max_completion_tokens" },
      { fields: { max_tokens: "max_completion_tokens" } },
    ],
    [
      "refuses fields",
      refusingField("stream_options", "top_k", "verbosity", "tool_choice"),
      {
        fields: { stream_options: "omit", top_k: "refuse", verbosity: "omit", tool_choice: "omit" },
      },
    ],
    ["reads reasoning where it sends it", { text: thinksIn("reasoning"), reads: "reasoning" }, {}],
    [
      "reads reasoning in another field",
      { text: thinksIn("reasoning"), reads: "reasoning_content" },
      { reasoning_field: "reasoning_content" },
    ],
    [
      "refuses reasoning",
      {
        text: thinksIn("reasoning"),
        ...refusingMessage((each) => each.reasoning ?? each.reasoning_content),
      },
      { reasoning_replay: "none" },
    ],
    [
      "demands reasoning",
      refusingMessage((each) => each.tool_calls && !("reasoning_content" in each)),
      { missing_reasoning: "" },
    ],
    [
      "demands short ids",
      refusingMessage(({ tool_call_id }) => tool_call_id?.length > 9),
      { call_ids: "nine_characters" },
    ],
    [
      "numbers its calls",
      { calls: callIn("functions.get_weather:0", "{}") },
      { call_ids: "numbered" },
    ],
    [
      "demands an order of roles",
      refusingRoles(/user user|tool user|assistant$/),
      { merge_user_messages: true, assistant_after_tool: true, user_after_assistant: true },
    ],
  ])("prints the settings for one that %s", async (_, habits, expected) => {
    const { code, configuration } = await probe(habits);
    const [{ urls: _urls, protocol, ...settings }] = parse(configuration).upstreams;

    expect([code, protocol, settings]).toEqual([0, "chat", expected]);
    expect(load({ yaml: configuration }).upstreams).toHaveLength(1);
  });

  it("gives each setting its observation, which can add no setting and show no key", async () => {
    const complaint = "Unknown top_k for secret-key-1\n    policy: random";
    const habits = refusing(({ top_k }) => top_k, complaint);
    const { configuration } = await probe(
      habits,
      { apiKey: "secret-key-1" },
      "/chat/completions?v=secret-query",
    );
    const env = { ENGINE_KEY: "k", ENGINE_V: "1" };
    const [upstream] = load({ yaml: configuration, env }).upstreams;

    expect(configuration).toMatch(/# .*400 'Unknown top_k.*\n +top_k: refuse/);
    expect(configuration).not.toContain("secret");
    expect(upstream).toMatchObject({ apiKey: "k", policy: "cache_aware" });
    expect(upstream.urls[0].href).toMatch(/:\d+\/\?v=1$/);
  });

  it.each([
    [
      "leaves calls in the content",
      { calls: textReply('<tool_call>{"name": "get_weather"}') },
      "calls-parsed",
    ],
    ["asks for a parser", refusing(({ tools }) => tools, "Set --tool-call-parser"), "calls-parsed"],
    ["takes no tools", refusingField("tools"), "request-served"],
    ["takes no system message", refusingRoles(/system/), "request-served"],
    ["cuts a prompt in silence", { window: 4096 }, "prompt-whole"],
  ])("reports one that %s, which no setting mends", async (_, habits, rule) => {
    expect(await probe(habits)).toMatchObject({ code: 1, broken: [rule] });
  });

  it("finds nothing at all in a sound one", async () => {
    expect(await probe({})).toMatchObject({ code: 0, findings: [], notes: "" });
  });

  it.each([
    ["names no role", { mutate: (frames) => frames.slice(1) }, "chat-role", "text", 1],
    [
      "goes on after its finish reason",
      { text: textReply().toSpliced(2, 0, chunk({ content: " " })) },
      "chat-finish-last",
      "text",
      1,
    ],
    ["cuts arguments", { calls: callIn("a", '{"city":') }, "chat-call-arguments", "calls", 1],
    ["sends no [DONE]", { mutate: (frames) => frames.slice(0, -1) }, "chat-done", "text", 0],
    [
      "sends no usage",
      { mutate: (frames) => frames.filter(({ usage }) => !usage) },
      "usage-sent",
      "text",
      0,
    ],
  ])("reports once that one %s, and still prints settings", async (_, habits, rule, name, code) => {
    const report = await probe(habits);
    const found = report.checks.flatMap((check) =>
      check.findings.map((finding) => [check.name, finding.rule]),
    );

    expect([report.code, found]).toEqual([code, [[name, rule]]]);
    expect(report.notes).toMatch(code ? /^Callsign can read this reply/ : /^$/);
    expect(load({ yaml: report.configuration }).upstreams).toHaveLength(1);
  });

  it("saves replies in which the file check finds the same", async () => {
    const save = temporaryFolder();
    const [fault] = (await probe({ mutate: (frames) => frames.slice(1) }, { save })).findings;

    expect(digest(await runCheck(fault.file, { json: true })).findings).toEqual([
      { ...fault, rule: "chat-role", file: null },
    ]);
  });

  it("blames nothing on a model that only talks of the tool", async () => {
    const { code, results } = await probe({ calls: textReply("I could call get_weather.") });

    expect([code, results.calls]).toEqual([0, "not_shown"]);
  });

  it.each([
    ["lacks the route", status(404, "Not Found"), /404.*--protocol responses/],
    ["answers with a page", status(200, "<html>"), /neither events nor JSON/],
    ["limits requests", status(429, {}), /429/],
  ])("cannot check one that %s", async (_, answer, cause) => {
    const { code, error } = await checkServer((await startEngine(answer)).url, {
      protocol: "chat",
    });

    expect([code, error]).toEqual([2, expect.stringMatching(cause)]);
  });
});
