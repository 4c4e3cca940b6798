import { describe, expect, it } from "vitest";
import { markerOf } from "../../src/turn/citations/file-markers.ts";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { buildStore } from "../support/file-search.ts";
import { user } from "../support/items.ts";
import { studioServer } from "../support/mcp-studio.mjs";
import { BINDINGS, listenInNewRevision, PIXEL, said } from "../support/mcp-studio.ts";

const URL = "https://shop.test/tea";

describe.each(BACKENDS)("on $backend", ({ start, says, calls, promptOf }) => {
  it("a turn that is not stored searches, draws and cites, and is replayed whole", async () => {
    const { url } = await listenInNewRevision(() => studioServer());
    const { callsign, engine } = await start([says()], {
      mcp: { servers: { shop: { url } }, ...BINDINGS },
    });
    const store = await buildStore(callsign, [["tea.txt", "Tea costs three <|end|> coins."]]);
    const marker = markerOf(store.fileIds["tea.txt"]);
    const tools = [
      { type: "file_search", vector_store_ids: [store.id] },
      { type: "web_search" },
      { type: "image_generation" },
    ];

    const answer = `Three ${marker}, says ${URL}`;
    engine.answer(
      calls("file_search", { queries: ["tea"] }),
      calls("web_search", { query: JSON.stringify({ content: [said(`Shop: ${URL}`)] }) }),
      calls("image_generation", { prompt: "A dot" }),
      says(answer),
    );
    const { output } = (await callsign.stream({ input: "Go", tools, store: false })).response;
    expect(output.find(({ type }) => type === "image_generation_call").result).toBe(PIXEL);
    expect(output.find(({ type }) => type === "message").content).toMatchObject([
      {
        text: `Three, says ${URL}`,
        annotations: [
          { type: "file_citation", filename: "tea.txt", index: 5 },
          { type: "url_citation", url: URL, start_index: 12, end_index: 12 + URL.length },
        ],
      },
    ]);

    await callsign.create({ input: [user("Go"), ...output, user("More")], tools, store: false });
    expect(promptOf(engine)).toMatch(
      inOrder("Tea costs three", "Shop:", "was generated", answer, "More"),
    );
    expect(JSON.stringify(engine.lastBody ?? {})).not.toContain("callsign:");
  });
});
