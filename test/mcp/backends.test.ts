import { describe, expect, it } from "vitest";
import { eventually } from "../store/replicas.ts";
import { textReply } from "../support/chat-frames.ts";
import { textOf, typesOf } from "../support/items.ts";
import { promptLines, shopTool, startShop, startWithShop, uses } from "../support/mcp-server.ts";
import { message, replyOf, streamOf, terminal, weatherCall } from "../support/responses-frames.ts";
import { openSocket } from "../support/socket.ts";
import { analysis, callTo, final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const TEA = { item: "tea" };
const ROUND = ["mcp_list_tools", "mcp_call", "message"];

describe("an MCP call", () => {
  it("reaches a Responses upstream as a function call", async () => {
    const call = weatherCall("tea", { name: "mcp__shop__price", arguments: JSON.stringify(TEA) });
    const { callsign, engine, ask } = await startWithShop([replyOf(call), replyOf(message())], {
      upstream: { protocol: "responses" },
    });
    const { response } = await callsign.stream(ask());

    expect(typesOf(response.output)).toEqual(ROUND);
    expect(new Set(typesOf(engine.lastBody.tools))).toEqual(new Set(["function"]));
    const [, sent, result] = engine.lastBody.input;
    expect(sent).toMatchObject({ type: "function_call", name: "mcp__shop__price" });
    expect(sent.id ?? "fc_").toMatch(/^fc_/);
    expect(result).toMatchObject({ call_id: sent.call_id, output: "tea costs 3" });
    expect(result.id ?? "fco_").toMatch(/^fco_/);
  });

  it("has the upstream's tool usage summed over its rounds", async () => {
    const call = weatherCall("tea", { name: "mcp__shop__price", arguments: JSON.stringify(TEA) });
    const round = (item, num_requests) => [
      ...streamOf(item),
      terminal([item], { tool_usage: { web_search: { num_requests } } }),
    ];
    const { callsign, ask } = await startWithShop([round(call, 2), round(message(), 3)], {
      upstream: { protocol: "responses" },
    });
    expect((await callsign.create(ask())).tool_usage).toEqual({ web_search: { num_requests: 5 } });
  });

  it("is made by a Harmony model", async () => {
    const shop = await startShop();
    const scripts = [
      analysis("Ask.") + callTo("mcp__shop__price", JSON.stringify(TEA)),
      final("Three."),
    ];
    const { callsign } = await startWithTokens(scripts, { mcp: { allow: [shop.url] } });
    const { response } = await callsign.stream({
      model: "gpt-oss-20b",
      input: "Go",
      tools: [shopTool(shop)],
    });

    expect(textOf(response)).toBe("Three.");
    expect(shop.calls).toEqual([["price", TEA]]);
  });

  it("runs over a WebSocket that stores nothing", async () => {
    const { callsign, engine, ask } = await startWithShop([uses("price", TEA), textReply()]);
    const socket = await openSocket(callsign.url);
    const id = await socket.begin(ask({ store: false }));
    expect(typesOf((await socket.end()).output)).toEqual(ROUND);

    await socket.begin(ask({ store: false, previous_response_id: id, input: "More" }));
    await socket.end();
    expect(promptLines(engine)).toContain("tool: tea costs 3");
  });

  it("is finished before a steer takes over", async () => {
    const { callsign, engine, ask } = await startWithShop([uses("hang"), textReply()], {
      mcp: { timeout: 1 },
    });
    const socket = await openSocket(callsign.url);
    const id = await socket.begin(ask());
    await socket.until("response.mcp_call_arguments.done");
    socket.steer(id, "Steer");

    expect((await socket.end()).output[1]).toMatchObject({ type: "mcp_call", status: "failed" });
    expect(await socket.end()).toMatchObject({ status: "completed", previous_response_id: id });
    expect(promptLines(engine).at(-1)).toBe("user: Steer");
  });

  it("is cancelled with its background response, which can be continued", async () => {
    const { callsign, engine, shop, ask } = await startWithShop([uses("hang"), textReply()]);
    const stream = await callsign.open(ask({ background: true }));
    await stream.until("response.mcp_call_arguments.done");
    await eventually(() => expect(shop.calls).toHaveLength(1));

    const { id, output } = await callsign.post(
      `/v1/responses/${stream.events[0].response.id}/cancel`,
    );
    expect(output[1]).toMatchObject({ type: "mcp_call", status: "incomplete", arguments: "{}" });
    expect((await stream.end()).output).toEqual(output);

    await callsign.create(ask({ previous_response_id: id, input: "More" }));
    expect(promptLines(engine).at(-1)).toBe("user: More");
  });
});
