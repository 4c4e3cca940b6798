import { writeFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI, { toFile } from "openai";
import { expect, it, onTestFinished } from "vitest";
import { temporaryFolder } from "../test/support/callsign.ts";
import { serve } from "./support/built-command.ts";
import { serveEmbeddingModel } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";

const NOTES = {
  "fuel.txt": "Diesel is sold at the southern pier during daylight.",
  "pets.txt": "Dogs must stay leashed on every jetty.",
  // This is more than the 512 tokens that the model takes as one input.
  "fees.txt": "Mooring costs twelve euros per night, payable at the office. ".repeat(45),
};

describeWith(["llama-server", "embedding-model"], "all-MiniLM-L6-v2 in llama-server", (paths) => {
  it("finds a passage that has no word of the query", { timeout: 90_000 }, async () => {
    const embedder = await serveEmbeddingModel(paths["llama-server"], paths["embedding-model"]);
    onTestFinished(() => embedder.stop());
    const config = join(temporaryFolder(), "callsign.yaml");
    const upstreams = [{ urls: [embedder.url] }];
    writeFileSync(
      config,
      JSON.stringify({ upstreams, file_search: { embedding_model: embedder.model } }),
    );
    const { origin } = await serve("--config", config);
    const { vectorStores } = new OpenAI({ baseURL: `${origin}/v1`, apiKey: "none" });

    const { id } = await vectorStores.create({});
    const files = await Promise.all(
      Object.entries(NOTES).map(([name, text]) => toFile(Buffer.from(text), name)),
    );
    await vectorStores.fileBatches.uploadAndPoll(id, { files });
    async function best(query, ranking_options) {
      return (await vectorStores.search(id, { query, ranking_options })).data[0]?.filename;
    }

    const keywordsAlone = { hybrid_search: { embedding_weight: 0, text_weight: 1 } };
    expect(await best("Can I bring my puppy?", keywordsAlone)).toBeUndefined();
    expect(await best("Can I bring my puppy?")).toBe("pets.txt");
    expect(await best("How expensive would an overnight berth be?")).toBe("fees.txt");
  });
});
