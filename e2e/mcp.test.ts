import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { temporaryFolder } from "../test/support/callsign.ts";
import { textReply } from "../test/support/chat-frames.ts";
import { startEngine } from "../test/support/engine.ts";
import { promptLines, startShop, uses } from "../test/support/mcp-server.ts";
import { serve } from "./support/built-command.ts";
import { describeWith } from "./support/programs.ts";

async function startShopping() {
  const shop = await startShop();
  const engine = await startEngine(uses("buy", { item: "tea" }), textReply("Bought."));
  const config = join(temporaryFolder(), "callsign.yaml");
  writeFileSync(config, `mcp: { allow: ["${shop.url}"] }`);
  return { shop, engine, callsign: await serve("--upstream", engine.url, "--config", config) };
}

describeWith(["clients"], "MCP tools through the built command", () => {
  it.each(["openai-6", "openai-7"])("%s approves an MCP call after a crash", async (name) => {
    const { shop, engine, callsign } = await startShopping();
    const { default: OpenAI } = await import(name);
    const { responses } = new OpenAI({
      baseURL: callsign.baseURL,
      apiKey: "unused",
      maxRetries: 0,
    });
    const tools = [{ type: "mcp", server_label: "shop", server_url: shop.url }];
    const ask = (fields) => responses.stream({ model: "any", tools, ...fields }).finalResponse();

    const first = await ask({ input: "Buy tea." });
    const request = first.output.at(-1);
    expect(request).toMatchObject({ type: "mcp_approval_request", name: "buy" });
    await callsign.restart();

    const input = [
      { type: "mcp_approval_response", approval_request_id: request.id, approve: true },
    ];
    const second = await ask({ previous_response_id: first.id, input });
    expect(second.output).toMatchObject([
      { output: "bought tea" },
      { content: [{ text: "Bought." }] },
    ]);
    expect(promptLines(engine).at(-1)).toBe("tool: bought tea");

    await callsign.restart();
    expect((await ask({ previous_response_id: first.id, input })).output[0].output).toBe(
      "bought tea",
    );
    expect(shop.calls).toEqual([["buy", { item: "tea" }]]);
  });

  it("serves the Agents SDK's hosted MCP tool, with its approvals", async () => {
    const { shop, engine, callsign } = await startShopping();
    const { Agent, hostedMcpTool, OpenAIProvider, Runner } = await import("@openai/agents");
    const modelProvider = new OpenAIProvider({ baseURL: callsign.baseURL, apiKey: "unused" });
    const runner = new Runner({ modelProvider, tracingDisabled: true });
    const tool = hostedMcpTool({
      serverLabel: "shop",
      serverUrl: shop.url,
      requireApproval: "always",
    });
    const agent = new Agent({ name: "Buyer", model: "any", tools: [tool] });

    const { state, interruptions } = await runner.run(agent, "Buy tea.");
    expect([interruptions.length, shop.calls]).toEqual([1, []]);
    state.approve(interruptions[0]);

    const { finalOutput, history } = await runner.run(agent, state);
    expect(finalOutput).toBe("Bought.");
    await runner.run(agent, [...history, { role: "user", content: "Thanks." }]);
    expect(promptLines(engine)).toContain("tool: bought tea");
    expect(shop.calls).toEqual([["buy", { item: "tea" }]]);
  });

  it("serves the AI SDK's MCP tool", async () => {
    const { shop, callsign } = await startShopping();
    const [{ generateText }, { createOpenAI }] = await Promise.all([
      import("ai"),
      import("@ai-sdk/openai"),
    ]);
    const openai = createOpenAI({ baseURL: callsign.baseURL, apiKey: "unused" });
    const mcp = openai.tools.mcp({
      serverLabel: "shop",
      serverUrl: shop.url,
      requireApproval: "never",
    });

    const { text } = await generateText({
      model: openai("any"),
      tools: { mcp },
      prompt: "Buy tea.",
    });
    expect([text, shop.calls]).toEqual(["Bought.", [["buy", { item: "tea" }]]]);
  });
});
