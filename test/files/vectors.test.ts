import { expect, it } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { startEngine, status } from "../support/engine.ts";
import { describeWithPostgres, query } from "../support/postgres.ts";
import {
  describeOnDatabases,
  embeddingSettings,
  embeddings,
  eventually,
  filesClient,
  leftIn,
  longText,
  only,
  runSql,
  SMALL_CHUNKS,
  startFiles,
  startWithEmbedder,
} from "./support.ts";

const DOCUMENTS = {
  car: "A car.",
  doctor: "The doctor is in.",
  both: "The physician has a car park.",
};
const DOWN = status(503, { error: { message: "Loading model" } });

const modelsIn = async (db) =>
  (await runSql(db, "select distinct embedding_model from chunk_vectors")).map(
    (row) => row.embedding_model,
  );
const inputsOf = (engine) => engine.requests.flatMap(({ body }) => body?.input ?? []);

describeOnDatabases(
  "a search with vectors",
  (freshDatabase) => {
    it("finds by meaning, and scores by the weighted mean of both kinds", async () => {
      const db = await freshDatabase();
      const { callsign, engine } = await startWithEmbedder(db);
      const { storeOf, search, found, other, sdk } = callsign;
      const store = await storeOf({
        ...DOCUMENTS,
        car: { text: "A car.", attributes: { wheels: 4 } },
      });
      await other.storeOf({ theirs: "Automobile." });

      expect(await found(store, "automobile")).toEqual(["car", "both"]);
      expect(
        await found(store, "automobile", { filters: { type: "ne", key: "wheels", value: 4 } }),
      ).toEqual(["both"]);
      const sent = inputsOf(engine).length;
      expect(await found(store, "automobile", only("keywords"))).toEqual([]);
      expect(inputsOf(engine)).toHaveLength(sent);

      const scoreOf = async (options) => (await search(store, "car", options))[0].score;
      const [byVector, byKeyword] = [
        await scoreOf(only("vectors")),
        await scoreOf(only("keywords")),
      ];
      expect(byVector).toBeCloseTo(Math.SQRT1_2);
      expect(await scoreOf({})).toBeCloseTo((byVector + byKeyword) / 2);
      const hybrid_search = { embedding_weight: 3, text_weight: 1 };
      expect(await scoreOf({ ranking_options: { hybrid_search } })).toBeCloseTo(
        (3 * byVector + byKeyword) / 4,
      );

      await sdk.files.delete(store.ids.car);
      expect(await found(store, "automobile")).toEqual(["both"]);
      await eventually(() => leftIn(db)).toMatchObject({ chunk_vectors: 3 });
    });

    it("embeds a chunk or a query that is too long for the model in parts, and blames no worker", async () => {
      const { callsign, engine } = await startWithEmbedder(
        await freshDatabase(),
        embeddings({ maxLength: 700 }),
      );
      const store = await callsign.storeOf({
        long: `${longText("walrus", 70)} A car.`,
        dense: "😀語".repeat(500),
      });
      expect(await callsign.found(store, "automobile", only("vectors"))).toEqual(["long"]);
      expect(await callsign.found(store, "automobile ".repeat(300), only("vectors"))).toEqual([
        "long",
      ]);
      expect(inputsOf(engine).every((text) => text.isWellFormed())).toBe(true);
      expect(callsign.logs.filter(({ level }) => level >= 40)).toEqual([]);
    });

    it("falls back on keywords while the upstream is down, and makes the missing vectors afterwards", async () => {
      const { callsign, engine } = await startWithEmbedder(await freshDatabase(), DOWN);
      const store = await callsign.storeOf({
        ...DOCUMENTS,
        long: { text: longText("walrus", 400), chunking_strategy: SMALL_CHUNKS },
      });
      expect(await callsign.found(store, "doctor")).toEqual(["doctor"]);
      const messages = callsign.logs.map(({ msg }) => msg);
      expect(messages).toContainEqual(expect.stringMatching(/until their vectors are made/));
      expect(messages).toContainEqual(expect.stringMatching(/This search is by keyword alone/));
      expect(await callsign.get("/metrics")).toMatch(/^callsign_embedding_failures_total [1-9]/m);

      engine.answer(embeddings());
      await eventually(() => callsign.found(store, "physician", only("vectors"))).toEqual([
        "doctor",
        "both",
      ]);
      await eventually(() =>
        callsign.found(store, "walrus", { ...only("vectors"), max_num_results: 50 }),
      ).toHaveLength(40);
    });

    it.each([
      ["other weights", { seed: "new" }],
      ["other dimensions", { dimensions: 300 }],
    ])("never compares vectors of two models, when a name gets %s", async (_, change) => {
      const db = await freshDatabase();
      const { callsign, engine } = await startWithEmbedder(db);
      const store = await callsign.storeOf(DOCUMENTS);
      const [first] = await modelsIn(db);

      // The new model answers queries, and not yet chunks.
      const isChunks = (body) => body?.input.some((text) => text.endsWith("."));
      engine.answer((response, body) =>
        (isChunks(body) ? status(400, "No.") : embeddings(change))(response, body),
      );
      expect(await callsign.found(store, "car doctor", only("vectors"))).toEqual([]);
      expect(await callsign.search(store, "car")).toEqual(
        await callsign.search(store, "car", only("keywords")),
      );

      engine.answer(embeddings(change));
      await eventually(() => modelsIn(db)).toEqual([first + 1]);
      expect(await callsign.found(store, "automobile")).toEqual(["car", "both"]);
    });

    it("embeds old files once a model is set, past one that it refuses, and not again after a restart", async () => {
      const db = await freshDatabase();
      const plain = await startFiles(db);
      const store = await plain.storeOf({ refused: "Forbidden.", ...DOCUMENTS });
      await plain.stop();

      const picky = (response, body) =>
        (body?.input.includes("Forbidden.") ? status(400, "No.") : embeddings())(response, body);
      const first = await startWithEmbedder(db, picky);
      await eventually(() =>
        runSql(db, "select seq from store_files where embedding_model > 0"),
      ).toHaveLength(3);
      await first.callsign.stop();

      const { callsign, engine } = await startWithEmbedder(db);
      await eventually(() => leftIn(db)).toMatchObject({ chunk_vectors: 4 });
      expect(inputsOf(engine).filter((text) => text.endsWith("."))).toEqual(["Forbidden."]);
      expect(await callsign.found(store, "automobile")).toEqual(["car", "both"]);
    });
  },
  "pgvector",
);

it("a fallback upstream serves embeddings only if it has the same model", async () => {
  const [first, second] = [await startEngine(embeddings()), await startEngine(embeddings())];
  const callsign = await startFiles(":memory:", embeddingSettings([first.url, second.url]));
  const store = await callsign.storeOf(DOCUMENTS);
  first.answer(DOWN);
  expect(await callsign.found(store, "automobile")).toEqual(["car", "both"]);

  second.answer(embeddings({ seed: "other" }));
  expect(await callsign.found(store, "automobile doctor")).toEqual(["doctor"]);
  expect(callsign.logs.map(({ error }) => error)).toContainEqual(
    expect.stringMatching(/different model on the fallback 'mock-1'/),
  );
});

it("half a character in a query does not reach the embedding model, whose parser may refuse it", async () => {
  const { callsign, engine } = await startWithEmbedder(":memory:");
  const store = await callsign.storeOf(DOCUMENTS);
  expect(await callsign.found(store, "automobile \ud83d")).toEqual(["car", "both"]);
  expect(inputsOf(engine).at(-1)).toBe("automobile \ufffd");
});

it.each([
  ["no JSON", "<html>"],
  ["too few vectors", { data: [{ embedding: [1] }] }],
  ["vectors of two sizes", { data: [{ embedding: [1] }, { embedding: [1, 2] }] }],
  ["a number that is no float", { data: [{ embedding: [1] }, { embedding: [1e300] }] }],
])("an embedding upstream that sends %s leaves search to keywords", async (_, body) => {
  const { callsign } = await startWithEmbedder(":memory:", status(200, body));
  const store = await callsign.storeOf({ car: "A car." });
  expect(await callsign.found(store, "car")).toEqual(["car"]);
  expect(await callsign.get("/metrics")).toMatch(
    /^callsign_file_search_seconds_count\{ranking="keywords"\} 1/m,
  );
});

describeOnDatabases(
  "a tenant that brings its provider's key",
  (freshDatabase) => {
    it("has its files embedded with that key alone, which is never stored or logged", async () => {
      const db = await freshDatabase();
      const engine = await startEngine(
        status(401, { error: { message: "Bad key sk-first-secret" } }),
      );
      const settings = { db, ...embeddingSettings([engine.url], { forward_key: true }) };
      const start = () => startCallsign(settings, { routerOptions: { filePollMs: 20 } });
      const first = await start();
      const store = await filesClient(first, "sk-first-secret").storeOf(DOCUMENTS);
      await first.stop();

      engine.answer(embeddings());
      engine.requests.length = 0;
      const second = await start();
      await filesClient(second, "sk-second-secret").storeOf({ theirs: "A seal." });
      expect(inputsOf(engine)).not.toContain("A car.");

      await eventually(() =>
        filesClient(second, "sk-first-secret").found(store, "automobile"),
      ).toEqual(["car", "both"]);
      const { headers } = engine.requests.find(({ body }) => body?.input.includes("A car."));
      expect(headers.authorization).toBe("Bearer sk-first-secret");
      expect(
        JSON.stringify([first.logs, second.logs, await runSql(db, "select * from store_files")]),
      ).not.toContain("-secret");
    });
  },
  "pgvector",
);

describeWithPostgres("PostgreSQL on which pgvector cannot be used", (server) => {
  it("searches by keyword alone, and the log says why", async () => {
    // This user may not create the extension, even on a machine that has it.
    await query(server.url(), "create user plain password 'plain'");
    const db = (await server.freshDatabase("owner plain")).replace(/admin:[^@]+/, "plain:plain");
    const { callsign, engine } = await startWithEmbedder(db);
    expect(await callsign.found(await callsign.storeOf(DOCUMENTS), "automobile doctor")).toEqual([
      "doctor",
    ]);
    expect(callsign.logs[0].msg).toMatch(
      /by keyword alone, because pgvector cannot be used: .*"vector"/,
    );
    expect(inputsOf(engine)).toEqual([]);
  });
});
