import { expect, it } from "vitest";
import { callsReply } from "../test/support/chat-frames.ts";
import { answersWith, buildStore, searches } from "../test/support/file-search.ts";
import { said, startWithStudio } from "../test/support/mcp-studio.ts";
import { sees, useBrowser } from "./support/browser.ts";
import { describeWith } from "./support/programs.ts";

describeWith(["chromium", "clients"], "the console's timeline", (paths) => {
  const openConsole = useBrowser(paths.chromium);

  it("shows hosted calls beside their results, and names as text", {
    timeout: 120_000,
  }, async () => {
    const name = `<img src=x onerror=alert(1)>${"wide".repeat(20)}.txt`;
    const found = { title: "<b>Tea", url: "https://shop.test/tea" };
    const { callsign } = await startWithStudio([
      callsReply(
        ["web_search", { query: JSON.stringify({ content: [said(JSON.stringify(found))] }) }],
        ["python", { code: "plot" }],
        ["python", { code: "raise" }],
        ["image_generation", { prompt: "A red dot" }],
      ),
      searches("tea", "prices"),
      answersWith(([{ cite }]) => `Three ${cite}, says ${found.url}`),
    ]);
    const store = await buildStore(callsign, [[name, "Tea costs <b>three coins."]]);
    const { id } = await callsign.create({
      input: "What does tea cost?",
      tools: [
        ...["web_search", "code_interpreter", "image_generation"].map((type) => ({ type })),
        { type: "file_search", vector_store_ids: [store.id] },
      ],
      include: [
        "file_search_call.results",
        "web_search_call.results",
        "code_interpreter_call.outputs",
      ],
    });

    const page = await openConsole(callsign.url, { viewport: { width: 360, height: 700 } });
    await page.goto(`${callsign.url}/console/#/responses/${id}`);
    await sees(page, "Cites");
    expect(await page.locator(".call .half:last-child pre").allTextContents()).toEqual([
      `${found.title}\n${found.url}`,
      "Plotted.\n[image]\n\n[an image]",
      "Error: ZeroDivisionError",
      "[an image]",
      expect.stringMatching(/^<img src=x.*\(score .*\nTea costs <b>three coins\.$/),
    ]);
    expect(await page.locator("[data-role=assistant] code").allTextContents()).toEqual([
      name,
      found.url,
    ]);
    expect(await page.locator("main img, main b").count()).toBe(0);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  });
});
