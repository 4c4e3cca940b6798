import { expect, it } from "vitest";
import { describeWithCorpus, listCorpus, readCorpus } from "../support/corpus.ts";
import { checkText } from "./run-check.ts";

const checkRecording = (name) => checkText(readCorpus("recordings", "responses", name));

describeWithCorpus("recorded streams", () => {
  it.each([
    "azure-tool-call.jsonl",
    "deepseek-function-call.sse",
    "openai-background.sse",
    "openai-background-resume.sse",
    "openai-conversation-text.sse",
    "openai-error-then-failed.jsonl",
    "openai-function-call-turn1.sse",
    "openai-mcp-approval-request.jsonl",
    "openai-mcp-approved-call.jsonl",
    "openai-reasoning-encrypted-tool-loop.jsonl",
  ])("%s has no fault", async (name) => {
    expect(await checkRecording(name)).toMatchObject({ code: 0, broken: [] });
  });

  it.each([
    ["copilot-id-rotation.jsonl", "item-identity-stable", 1],
    ["lmstudio-tool-call.jsonl", "deltas-add-up", 1],
    ["openai-error-then-failed.jsonl", "error-flat", 0],
    ["openai-function-call-turn1.sse", "sequence-present", 0],
    ["openai-phase.jsonl", "sequence-gap-free", 1],
    ["openai-reasoning-encrypted-tool-loop.jsonl", "output-encrypted-content", 0],
    ["openrouter-raw-reasoning.sse", "item-identity-stable", 1],
  ])("%s is reported for %s", async (name, rule, exitCode) => {
    const { findings, code } = await checkRecording(name);

    expect(findings.map((finding) => finding.rule)).toContain(rule);
    expect(code).toBe(exitCode);
  });

  it.each([
    ["openai-background-resume.sse", /begins at sequence_number 1/],
    ["openai-phase.jsonl", /Events are missing from this recording: 113, the first with \w+ 6\./],
  ])("%s is said to lack events", async (name, note) => {
    expect((await checkRecording(name)).notes).toMatch(note);
  });
});

describeWithCorpus("recorded Chat streams", () => {
  const FAULTS = {
    "mistral-glm-incremental-tool-call.jsonl": ["chat-role"],
    "mistral-reasoning.jsonl": ["chat-content-text"],
    "mistral-tool-call.jsonl": ["chat-call-identified", "chat-call-index"],
  };

  it("each hold one reply, and only Mistral's have faults", async () => {
    const names = listCorpus("recordings", "chat");
    expect(names).toEqual(expect.arrayContaining(Object.keys(FAULTS)));

    for (const name of names) {
      const { checks, broken } = await checkText(readCorpus("recordings", "chat", name));
      expect([checks.length, broken], name).toEqual([1, FAULTS[name] ?? []]);
    }
  });
});

describeWithCorpus("recorded Messages streams", () => {
  it.each([
    "anthropic-clear-thinking.1.chunks.txt",
    "anthropic-json-output-format.1.chunks.txt",
    "anthropic-json-tool.2.chunks.txt",
    "anthropic-tool-no-args.chunks.txt",
    "anthropic-web-search-tool.1.chunks.txt",
  ])("%s has no finding", async (name) => {
    expect(await checkText(readCorpus("providers", "anthropic", name))).toMatchObject({
      code: 0,
      checks: [{ detail: expect.stringContaining("Messages"), findings: [] }],
    });
  });
});
