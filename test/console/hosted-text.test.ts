import { expect, it } from "vitest";
import { hostedTextsOf } from "../../console/src/timeline/hosted-text.ts";

it("the console shows a replayed search whose results hold something that is no result", () => {
  const results = [null, { title: "Tea", url: "https://shop.test" }];
  const call = { type: "web_search_call", action: { query: "tea" }, results };
  expect(hostedTextsOf(call)).toEqual({ input: "tea", output: "\n\nTea\nhttps://shop.test" });
});
