import { describe, expect, it } from "vitest";
import { callsReply, finish, say, textReply } from "../support/chat-frames.ts";
import { describeWithCorpus } from "../support/corpus.ts";
import { assistant, user } from "../support/items.ts";
import { promptLines } from "../support/mcp-server.ts";
import { said, startWithStudio } from "../support/mcp-studio.ts";
import { createMessage } from "../support/messages.ts";
import { CLIENTS } from "../support/responses-upstream.ts";
import { expectValidEvents } from "../support/schemas.ts";

const TEA = { title: "Tea", url: "https://shop.test/tea" };
const DRINK = { title: "Drink", url: "https://wiki.test/Th%C3%A9_(drink)" };
const SEARCH = { type: "web_search" };

/** The studio's search returns the result that its query holds. */
const finds = (result) => callsReply(["web_search", { query: JSON.stringify(result) }]);
const FINDS_BOTH = finds({ content: [said(JSON.stringify([TEA, DRINK]))] });
const inPieces = (text) => [...[...text].map(say), ...finish()];

/** Each citation as its title, with the text that it spans. */
function citedIn({ output }) {
  const [{ text, annotations }] = output.at(-1).content;
  return annotations.map(
    (each) => `${each.title}: ${[...text].slice(each.start_index, each.end_index).join("")}`,
  );
}

describe("a web search's answer", () => {
  it.each([
    [`Three ([shop](${TEA.url})).`, [`Tea: [shop](${TEA.url})`]],
    [`See ${TEA.url}, and <${TEA.url}/>.`, [`Tea: ${TEA.url}`, `Tea: ${TEA.url}/`]],
    [`[a](${DRINK.url})[b](${TEA.url})`, [`Drink: [a](${DRINK.url})`, `Tea: [b](${TEA.url})`]],
    ["（https://wiki.test/Thé_(drink)）。", ["Drink: https://wiki.test/Thé_(drink)"]],
    [`Not ${TEA.url}pot, https://shop.test or [${TEA.title}](https://other.test/tea).`, []],
    [`🍵 [🍵](${TEA.url}) 🍵 ${TEA.url}`, [`Tea: [🍵](${TEA.url})`, `Tea: ${TEA.url}`]],
    [`[[1]](${TEA.url}#price)`, [`Tea: [[1]](${TEA.url}#price)`]],
    [
      `|${TEA.url}|“${TEA.url}”见${TEA.url}了解 (${TEA.url})(${TEA.url},${TEA.url})`,
      Array(6).fill(`Tea: ${TEA.url}`),
    ],
    [`https://archive.test/2020/${TEA.url} [a](${TEA.url}茶)`, []],
    ["Three, says Tea [1].", []],
  ])("%j cites %j", async (text, cited) => {
    const { callsign } = await startWithStudio([FINDS_BOTH, inPieces(text)]);
    const { response, events } = await callsign.stream({ input: "Go", tools: [SEARCH] });
    const [part] = response.output.at(-1).content;

    expect([part.text, citedIn(response)]).toEqual([text, cited]);
    expect(events.flatMap(({ annotation }) => annotation ?? [])).toEqual(part.annotations);
    expect(await callsign.get(`/v1/responses/${response.id}`)).toEqual(response);
  });

  it("cites no page that a filter has kept from the model, even in structured content", async () => {
    const result = {
      content: [said(`Tea: ${TEA.url}`)],
      structuredContent: { hits: [TEA, DRINK] },
    };
    const answer = textReply(`${TEA.url} ${DRINK.url}`);
    const { callsign, engine } = await startWithStudio([
      finds(result),
      answer,
      finds(result),
      answer,
    ]);
    const ask = (filters) => callsign.create({ input: "Go", tools: [{ ...SEARCH, filters }] });

    expect(citedIn(await ask())).toEqual([`Tea: ${TEA.url}`, `Drink: ${DRINK.url}`]);
    expect(citedIn(await ask({ blocked_domains: ["wiki.test"] }))).toEqual([`Tea: ${TEA.url}`]);
    expect(promptLines(engine).at(-1)).not.toContain("wiki.test");
  });

  it("cites within a strict format, by the offsets of the mended text", async () => {
    const json = JSON.stringify({ source: TEA.url });
    const { callsign } = await startWithStudio([
      FINDS_BOTH,
      textReply(`\`\`\`json\n${json}\n\`\`\``),
    ]);
    const schema = { type: "object", properties: { source: { type: "string" } } };
    const format = { type: "json_schema", name: "a", strict: true, schema };
    const response = await callsign.create({ input: "Go", tools: [SEARCH], text: { format } });

    expect(response.output.at(-1).content[0].text).toBe(json);
    expect(citedIn(response)).toEqual([`Tea: ${TEA.url}`]);
  });

  it("does not repeat a long title or address of a replayed search in each citation", async () => {
    const { callsign } = await startWithStudio([textReply(`${TEA.url} ${DRINK.url}`)]);
    const content = [
      { ...TEA, title: `a${"🍵".repeat(5000)}` },
      { ...DRINK, url: DRINK.url.replace("test/", `test/${"./".repeat(5000)}`) },
    ].map((page) => ({ type: "web_search_result", encrypted_content: "text:a", ...page }));
    const id = `srvtoolu_ws_${"0".repeat(32)}`;
    const search = assistant([
      { type: "server_tool_use", id, name: "web_search", input: { query: "tea" } },
      { type: "web_search_tool_result", tool_use_id: id, content },
    ]);
    const reply = await createMessage(callsign, { messages: [user("Hi"), search, user("So?")] });
    expect(reply.content[0].citations.map(({ title }) => title)).toEqual([`a${"🍵".repeat(299)}`]);
  });

  it.each([true, false])("cites an earlier turn's pages, with 'store: %s'", async (store) => {
    const { callsign } = await startWithStudio([FINDS_BOTH, textReply(), textReply(TEA.url)]);
    const { output } = await callsign.create({ input: "Go", tools: [SEARCH], store });
    const next = await callsign.create({ input: [user("Go"), ...output, user("Where?")], store });
    expect(citedIn(next)).toEqual([`Tea: ${TEA.url}`]);
  });

  it.each(CLIENTS)(
    "has citations for a $client client of Messages, in later turns too",
    async ({ stream }) => {
      const text = `See [it](${TEA.url}).`;
      const { callsign } = await startWithStudio([FINDS_BOTH, inPieces(text)]);
      const tools = [{ type: "web_search_20250305", name: "web_search" }];
      const cited = {
        type: "text",
        text,
        citations: [{ type: "web_search_result_location", ...TEA }],
      };

      const { content } = await createMessage(callsign, { stream, tools });
      expect(content).toMatchObject([
        { type: "server_tool_use" },
        { content: [TEA, DRINK] },
        cited,
      ]);
      const messages = [user("Hi"), assistant(content), user("Where?")];
      expect((await createMessage(callsign, { stream, tools, messages })).content).toMatchObject([
        cited,
      ]);
    },
  );
});

describeWithCorpus("the events of a cited web search", () => {
  it("fit OpenAI's specification", async () => {
    const { callsign } = await startWithStudio([FINDS_BOTH, textReply(TEA.url)]);
    const include = ["web_search_call.action.sources"];
    expectValidEvents(
      "openai",
      (await callsign.stream({ input: "Go", tools: [SEARCH], include })).events,
    );
  });
});
