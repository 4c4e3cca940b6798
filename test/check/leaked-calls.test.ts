import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { finish, textReply, think } from "../support/chat-frames.ts";
import { runCommand } from "../support/command.ts";
import { textBlock, thinkingBlock } from "./build-messages.ts";
import { message, reasoning, textPart, thoughtPart } from "./build-stream.ts";
import { startChatEngine } from "./mock-chat-engine.ts";
import { startGateway } from "./mock-gateway.ts";
import { startMessagesGateway } from "./mock-messages-gateway.ts";
import { checkServer } from "./run-check.ts";

const HERMES = '<tool_call>{"name": "get_weather", "arguments": {"city": "Paris"}}</tool_call>';
const XML =
  "<tool_call>\n<function=get_weather>\n<parameter=city>\nParis\n</parameter>\n</function>\n</tool_call>";
const BARE = '{"name": "get_weather", "parameters": {"city": "Paris"}}';
const HARMONY = '<|channel|>commentary to=functions.get_weather<|message|>{"city": "Paris"}';
const MALFORMED = '<tool_call>{"name": "get_weather", "argu';

/** Each starts a server whose model answers a request for calls with this content or reasoning. */
const SERVERS = {
  chat: (place, text, owner) =>
    startChatEngine({
      owner,
      calls: place === "content" ? textReply(text) : [think(text), ...finish()],
    }),
  messages: (place, text, owner) =>
    startMessagesGateway({ owner, leaks: (place === "content" ? textBlock : thinkingBlock)(text) }),
  responses: (place, text, owner) =>
    startGateway({
      owner,
      leaks:
        place === "content" ? message(0, [textPart([text])]) : reasoning(0, [thoughtPart([text])]),
    }),
};

describe.each(Object.entries(SERVERS))("a call that leaks over %s", (protocol, start) => {
  async function probe(place, text, owner, model = "m") {
    const { url } = await start(place, text, owner);
    const { code, broken, checks, findings } = await checkServer(url, { protocol, model });
    const detail = checks.find(({ result }) => result === "failed")?.detail;
    return { code, broken, detail, remedy: findings[0]?.remedy };
  }

  it.each([
    [
      "vllm",
      HERMES,
      "hermes",
      "Start vLLM with --enable-auto-tool-choice --tool-call-parser hermes.",
    ],
    [
      "sglang",
      `Let me see.\n${XML}`,
      "qwen3_coder",
      "Start SGLang with --tool-call-parser qwen3_coder.",
    ],
    ["sglang", BARE, "llama3_json", "Start SGLang with --tool-call-parser llama3."],
    ["sglang", HARMONY, "harmony", "Start SGLang with --tool-call-parser gpt-oss."],
    ["llamacpp", HERMES, "hermes", expect.stringMatching(/^Start llama.cpp with --jinja[^.]*\.$/)],
    ["organization_owner", HERMES, "hermes", expect.stringMatching(/^No flag .* lmstudio/)],
    [undefined, HERMES, "hermes", expect.stringMatching(/vLLM.* hermes.*SGLang.* qwen.*llama.cpp/)],
  ])("from the engine %s as %j gets its syntax and flags", async (owner, text, family, remedy) => {
    expect(await probe("content", text, owner)).toEqual({
      code: 1,
      broken: ["calls-parsed"],
      detail: `calls are left in the content, in the ${family} syntax`,
      remedy,
    });
  });

  it("at the end of the reasoning points at the reasoning parser", async () => {
    expect(await probe("reasoning", `I need the weather.\n${HERMES}`, "vllm")).toMatchObject({
      code: 1,
      detail: "calls are left in the reasoning, in the hermes syntax",
      remedy: expect.stringMatching(/--reasoning-parser fits.*--tool-call-parser hermes\.$/),
    });
  });

  it.each([
    ["Qwen3-Coder-30B", "qwen3_coder"],
    ["m", "auto"],
  ])("in malformed markup gets the parser for the name %s", async (model, parser) => {
    expect(await probe("content", MALFORMED, "sglang", model)).toMatchObject({
      code: 1,
      detail: "calls are left in the content",
      remedy: `Start SGLang with --tool-call-parser ${parser}.`,
    });
  });

  it.each([
    ["content", "I could call get_weather."],
    ["reasoning", `I could write ${HERMES}, but I will not.`],
  ])("is not seen in %s that only talks of one", async (place, text) => {
    expect(await probe(place, text, "vllm")).toMatchObject({ code: 0, broken: [] });
  });
});

describe("the check command", () => {
  it("gives the flags to an engine that refuses tools for want of a parser", async () => {
    const refuses = ({ tools }) => tools && "This requires --tool-call-parser to be set";
    const { url } = await startChatEngine({ owner: "vllm", refuses });
    const { findings } = await checkServer(url, { protocol: "chat", model: "Mistral-Small" });

    expect(findings.map(({ remedy }) => remedy)).toEqual([
      "Start vLLM with --enable-auto-tool-choice --tool-call-parser mistral.",
    ]);
  });

  it("prints for a leaked call what its manual shows", async () => {
    const page = readFileSync(new URL("../../docs/check.md", import.meta.url), "utf8");
    const shown = page.split("## Leaked calls")[1].split("```")[1].trim().split("\n");
    const { url } = await SERVERS.chat("content", HERMES, "sglang");
    const command = runCommand(["check", url, "--model", "m", "--protocol", "chat"]);
    const { code, stdout } = await command.ended;

    expect([code, stdout.split("\n")]).toEqual([1, expect.arrayContaining(shown)]);
  });
});
