import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { pino } from "pino";
import { expect, it, onTestFinished } from "vitest";
import { importCommand } from "../../src/cli/transfer.ts";
import { openStore } from "../../src/store/open.ts";
import { startRetention } from "../../src/store/retention.ts";
import { exported, watchStderr } from "../store/transfers.ts";
import { temporaryDatabase } from "../support/database.ts";
import { describeWithPostgres } from "../support/postgres.ts";
import {
  describeOnDatabases,
  eventually,
  leftIn,
  longText,
  SMALL_CHUNKS,
  skipSeconds,
  startFiles,
  startWithEmbedder,
} from "./support.ts";

describeWithPostgres(
  "files and vector stores",
  (server) => {
    it("move from SQLite to PostgreSQL and back, with their vectors", async () => {
      const stderr = watchStderr();
      const databases = [temporaryDatabase(), await server.freshDatabase(), temporaryDatabase()];
      const { callsign } = await startWithEmbedder(databases[0]);
      const bytes = randomBytes(700_000);
      const binary = await callsign.upload(bytes, '語 "x".bin');
      const store = await callsign.storeOf({
        car: { text: "A car.", attributes: { a: "\0" } },
        long: { text: longText("walrus", 50), chunking_strategy: SMALL_CHUNKS },
      });
      await callsign.sdk.vectorStores.files.createAndPoll(store.id, { file_id: binary.id });

      const path = `/v1/vector_stores/${store.id}`;
      const observe = async ({ get, search, sdk }) => ({
        objects: await Promise.all(
          ["/v1/files", path, `${path}/files`, `${path}/file_batches/${store.batch.id}`].map(get),
        ),
        results: (await search(store, ["automobile", "walrus 7"])).map((each) => ({
          ...each,
          score: each.score.toFixed(4),
        })),
        isWhole: bytes.equals(
          Buffer.from(await (await sdk.files.content(binary.id)).arrayBuffer()),
        ),
      });
      const before = await observe(callsign);
      expect(before).toMatchObject({ isWhole: true, results: { length: 6 } });

      for (const at of [1, 2]) {
        await importCommand(databases[at], await exported(databases[at - 1]));
        expect(await leftIn(databases[at])).toEqual(await leftIn(databases[at - 1]));
        const moved = await startWithEmbedder(databases[at]);
        const { objects, results, isWhole } = await observe(moved.callsign);
        expect({ results, isWhole }).toEqual({ results: before.results, isWhole: true });
        expect(objects.slice(1)).toEqual(before.objects.slice(1));
        expect(objects[0].data.slice(-3)).toEqual(before.objects[0].data);
        await moved.callsign.storeOf({ later: "A seal." });
      }
      expect(stderr.text()).toMatch(/Imported .* 3 files and 1 vector store into/);
    });
  },
  "pgvector",
);

it.each([
  ['"data":"', '"data":"?', "data"],
  ['"attributes":{}', '"attributes":{"a":[]}', "attributes.a"],
  ['"metadata":{},', "", "body.metadata"],
])("an export in which %s has become %j is refused", async (good, bad, field) => {
  watchStderr();
  const [source, target] = [temporaryDatabase(), temporaryDatabase()];
  await (await startFiles(source)).storeOf({ car: "A car." });
  const file = await exported(source);
  writeFileSync(file, readFileSync(file, "utf8").replace(good, bad));
  await expect(importCommand(target, file)).rejects.toThrow(new RegExp(`line \\d+: '${field}'`));
  expect(await leftIn(target)).toEqual({});
});

describeOnDatabases("retention", (freshDatabase) => {
  it("deletes unused stores and old files, but no file that a store in use holds", async () => {
    const db = await freshDatabase();
    const { storeOf, upload, found, sdk } = await startFiles(db);
    const used = await storeOf({ kept: "A walrus." });
    await Promise.all([storeOf({ unused: "A seal." }), upload("Loose.")]);
    skipSeconds(1000);
    await found(used, "walrus");
    await upload("New.", "new");

    const store = await openStore(db);
    const log = pino({ level: "silent" });
    onTestFinished(() => store.close());
    const sweep = async () => {
      await startRetention(store, 500, log)();
      return (await sdk.files.list()).data.map(({ filename }) => filename);
    };
    await eventually(sweep).toEqual(["new", "kept"]);
    await eventually(() => leftIn(db)).toMatchObject({ files: 2, vector_stores: 1, chunks: 1 });
    expect(await found(used, "walrus")).toEqual(["kept"]);
  });
});
