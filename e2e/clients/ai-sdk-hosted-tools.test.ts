import { expect, it } from "vitest";
import { callsReply } from "../../test/support/chat-frames.ts";
import { raw, toSse } from "../../test/support/engine.ts";
import { answersWith, buildStore } from "../../test/support/file-search.ts";
import { PIXEL, said, startWithStudio } from "../../test/support/mcp-studio.ts";
import { startCheckingProxy } from "../support/checking-proxy.ts";
import { describeWith } from "../support/programs.ts";
import { MODEL } from "./on-llama.ts";

const PAGE = { title: "Tea", url: "https://shop.test/tea" };

/** The model calls the other three tools, then searches the files, and then answers. */
function usesEveryTool(response, body) {
  const rounds = [
    callsReply(
      ["web_search", { query: JSON.stringify({ content: [said(JSON.stringify(PAGE))] }) }],
      ["python", { code: "get" }],
      ["image_generation", { prompt: "A dot" }],
    ),
    callsReply(["file_search", { queries: ["tea"] }]),
  ];
  const round = rounds[body.messages.filter(({ tool_calls }) => tool_calls).length];
  if (round) return raw(toSse(round))(response);
  return answersWith(([{ cite }]) => `Three ${cite}, says ${PAGE.url}`)(response, body);
}

describeWith(["clients"], "the AI SDK", () => {
  it.each([
    ["generateText", true],
    ["streamText", true],
    ["streamText", false],
  ])("reads every hosted tool's item and citations with %s (store: %s)", async (way, store) => {
    const ai = await import("ai");
    const { createOpenAI } = await import("@ai-sdk/openai");
    const { callsign } = await startWithStudio([usesEveryTool]);
    const { id } = await buildStore(callsign, [["tea.txt", "Tea costs three."]]);
    const { url } = await startCheckingProxy(callsign.url);
    const openai = createOpenAI({ baseURL: `${url}/v1`, apiKey: "unused" });

    const result = await ai[way]({
      model: openai(MODEL),
      prompt: "Go",
      maxRetries: 0,
      providerOptions: { openai: { store, include: ["file_search_call.results"] } },
      tools: {
        web: openai.tools.webSearch(),
        code: openai.tools.codeInterpreter(),
        image: openai.tools.imageGeneration(),
        files: openai.tools.fileSearch({ vectorStoreIds: [id] }),
      },
    });

    const outputs = (await result.toolResults).map(({ toolName, output }) => [toolName, output]);
    expect(await result.text).toBe(`Three, says ${PAGE.url}`);
    expect(Object.fromEntries(outputs)).toMatchObject({
      web: { sources: [{ url: PAGE.url }] },
      code: { outputs: [{ type: "logs", logs: "nothing" }] },
      image: { result: PIXEL },
      files: { queries: ["tea"], results: [{ filename: "tea.txt", text: "Tea costs three." }] },
    });
    expect((await result.toolCalls).find(({ toolName }) => toolName === "code").input.code).toBe(
      "get",
    );
    expect(await result.sources).toMatchObject([
      { sourceType: "url", url: PAGE.url },
      { sourceType: "document", title: "tea.txt" },
    ]);
    const { providerMetadata } = (await result.content).findLast(({ type }) => type === "text");
    expect(providerMetadata.openai.annotations).toMatchObject([
      { type: "file_citation", filename: "tea.txt", index: 5 },
      { type: "url_citation", ...PAGE },
    ]);
  });
});
