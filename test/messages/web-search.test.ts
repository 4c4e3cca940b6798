import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { describe, expect, it } from "vitest";
import * as z from "zod";
import { readResults } from "../../src/hosted/web-search/read-results.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { assistant, typesOf, user } from "../support/items.ts";
import { listen, promptLines } from "../support/mcp-server.ts";
import { attemptMessage, createMessage, text } from "../support/messages.ts";
import { message, replyOf, textPart } from "../support/responses-frames.ts";
import { CLIENTS, startResponses } from "../support/responses-upstream.ts";

const SEARCH = { type: "web_search_20250305", name: "web_search", max_uses: 8 };
const PAGES = [
  { title: "Tea", url: "https://www.shop.test/tea" },
  { title: "Prices", url: "https://news.test/food/tea_(drink)" },
];
const OUTPUT = PAGES.map(({ title, url }) => `Title: ${title}\nURL: ${url}\nIt costs 3.`).join(
  "\n\n",
);
const SEARCHES = callsReply(["web_search", { query: "tea" }]);

async function startWithSearch(answers, { isError = false } = {}) {
  const { url } = await listen(async (request, response) => {
    const server = new McpServer({ name: "search", version: "1" });
    const content = [{ type: "text", text: OUTPUT }];
    server.registerTool("find", { inputSchema: { query: z.string() } }, () => ({
      content,
      isError,
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  const mcp = { servers: { web: { url } }, web_search: { server: "web", tool: "find" } };
  return startWithEngine(answers, { mcp });
}

describe.each(CLIENTS)("the web search of a $client client", ({ stream }) => {
  it("runs through the bound tool, and its results come back in a later turn", async () => {
    const { callsign, engine } = await startWithSearch([SEARCHES, textReply("Three.")]);
    const tool_choice = { type: "tool", name: "web_search" };
    const reply = await createMessage(callsign, { stream, tools: [SEARCH], tool_choice });
    const [{ id }] = reply.content;

    expect(reply).toMatchObject({
      content: [
        { type: "server_tool_use", name: "web_search", input: { query: "tea" } },
        { type: "web_search_tool_result", tool_use_id: id, content: PAGES },
        text("Three."),
      ],
      stop_reason: "end_turn",
      usage: { server_tool_use: { web_search_requests: 1 } },
    });

    const shown = promptLines(engine);
    const messages = [user("Hi"), assistant(reply.content), user("Sure?")];
    await createMessage(callsign, { stream, tools: [SEARCH], messages });
    expect(promptLines(engine)).toEqual([...shown, "assistant: Three.", "user: Sure?"]);
  });

  it("reports a search that failed", async () => {
    const { callsign } = await startWithSearch([SEARCHES, textReply()], { isError: true });
    const { content } = await createMessage(callsign, { stream, tools: [SEARCH] });
    expect(content[1].content).toEqual({
      type: "web_search_tool_result_error",
      error_code: "unavailable",
    });
  });

  it("is run by an upstream that has its own, with its sources and citations", async () => {
    const [{ url, title }] = PAGES;
    const action = { type: "search", query: "tea", sources: [{ type: "url", url }] };
    const search = { type: "web_search_call", id: "ws_up", status: "completed", action };
    const annotations = [{ type: "url_citation", url, title, start_index: 0, end_index: 6 }];
    const said = message("", { content: [textPart("Three.", { annotations })] });
    const { callsign, engine } = await startResponses([replyOf(search, said)]);

    expect((await createMessage(callsign, { stream, tools: [SEARCH] })).content).toMatchObject([
      { type: "server_tool_use" },
      { content: [{ url }] },
      { text: "Three.", citations: [{ type: "web_search_result_location", url, title }] },
    ]);
    expect(engine.lastBody).toMatchObject({ tools: [{ type: "web_search" }], max_tool_calls: 8 });
  });
});

describe("a web search", () => {
  it("that nothing runs is refused with the setting that would", async () => {
    const { callsign } = await startWithEngine([textReply("From memory.")]);
    const { status, error } = await attemptMessage(callsign, { tools: [SEARCH] });
    expect([status, error.message]).toEqual([400, expect.stringContaining("'mcp.web_search'")]);
  });

  it("is no longer offered after `max_uses`", async () => {
    const { callsign, engine } = await startWithSearch([SEARCHES, textReply()]);
    await createMessage(callsign, { tools: [{ ...SEARCH, max_uses: 1 }] });
    expect(engine.lastBody.tools).toBeUndefined();
  });

  it.each([
    [{ allowed_domains: ["shop.test"] }, ["Tea"]],
    [{ allowed_domains: ["news.test/food"] }, ["Prices"]],
    [{ allowed_domains: ["hop.test", "news.test/foo"] }, []],
    [{ blocked_domains: ["Shop.test"] }, ["Prices"]],
    [{ allowed_domains: [], blocked_domains: [] }, ["Tea", "Prices"]],
  ])("with %j shows the client and the model only %j", async (filters, titles) => {
    const { callsign, engine } = await startWithSearch([SEARCHES, textReply()]);
    const { content } = await createMessage(callsign, { tools: [{ ...SEARCH, ...filters }] });

    expect(content[1].content.map(({ title }) => title)).toEqual(titles);
    expect(
      promptLines(engine)
        .at(-1)
        .match(/(?<=Title: ).*/g) ?? [],
    ).toEqual(titles);
  });

  it("lists its pages to a Responses client only on request", async () => {
    const { callsign } = await startWithSearch([SEARCHES, textReply(), SEARCHES, textReply()]);
    const ask = async (include) =>
      (await callsign.stream({ input: "Hi", tools: [{ type: "web_search" }], include })).response;

    expect(JSON.stringify(await ask([]))).not.toContain("shop.test");
    const { output } = await ask(["web_search_call.action.sources"]);
    expect(typesOf(output[0].action.sources)).toEqual(["url", "url"]);
  });

  const each = (write, separator) => PAGES.map(write).join(separator);
  it.each([
    JSON.stringify({ web: { results: PAGES } }),
    JSON.stringify(PAGES.map(({ title, url }) => ({ name: title, link: url }))),
    each((page) => JSON.stringify(page), "\n"),
    `Found 2.\n${each(({ title, url }) => `Title: ${title}\nURL: ${url}\n\nSee https://x.test`, "\n")}`,
    each(({ title, url }) => `URL: ${url}\nTitle: ${title}`, "\r\n\r\n"),
    each(({ title, url }, at) => `${at + 1}. ${title}\n   URL: ${url}\n   Good.`, "\n\n"),
    each(({ title, url }) => `- [${title}](${url}): good.`, "\n"),
    each(({ title, url }) => `${title} - ${url}.`, "\n"),
  ])("finds the pages in %j", (output) => {
    expect(readResults(output)).toMatchObject(PAGES);
  });
});
