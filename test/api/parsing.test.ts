import { expect, it } from "vitest";
import { limitsSchema } from "../../src/protocol/limits.ts";
import { parseCreateRequest } from "../../src/protocol/request.ts";

it("reads the good elements before a deeply nested fault no more often than without it", async () => {
  async function readsOf(...rest) {
    let reads = 0;
    const good = {
      type: "function",
      get name() {
        reads++;
        return "look";
      },
    };
    const tools = [{ type: "namespace", name: "docs", description: "", tools: [good, ...rest] }];
    const body = { model: "m", input: [{ type: "additional_tools", tools }] };
    const parse = () => parseCreateRequest(body, limitsSchema.parse({}));

    if (rest.length > 0) await expect(parse).rejects.toThrow("input[0].tools[0].tools[1]");
    else await parse();
    return reads;
  }
  expect(await readsOf(1)).toBeLessThanOrEqual(await readsOf());
});
