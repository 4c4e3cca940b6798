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
  FORM_TYPE,
  form,
  leftIn,
  longText,
  openUpload,
  PURPOSE,
  part,
  SMALL_CHUNKS,
  skipSeconds,
  startFiles,
  startWithEmbedder,
} from "./support.ts";

const NO_POLLS_MS = 3_600_000;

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

it("nothing that a client stores keeps an export from being imported", async () => {
  watchStderr();
  const [source, target] = [temporaryDatabase(), temporaryDatabase()];
  const { url, sdk, storeOf } = await startFiles(source);
  const store = await storeOf({ car: "A car." });
  const post = async (path, body, type) => {
    const headers = { ...type, authorization: "Bearer team-key" };
    return (await fetch(`${url}/v1${path}`, { method: "POST", body, headers })).json();
  };

  const halfCharacter = part(`name="file"; filename*=utf-16le''%00%D8a%00`, "Text");
  const { id, filename } = await post("/files", form(PURPOSE, halfCharacter), FORM_TYPE);
  expect([filename, await (await sdk.files.content(id)).text()]).toEqual(["\ufffda", "Text"]);

  const { error } = await post(
    `/vector_stores/${store.id}/files/${store.ids.car}`,
    '{"attributes":{"size":1e999}}',
    { "content-type": "application/json" },
  );
  expect(error).toMatchObject({ type: "invalid_request_error", param: "attributes.size" });

  await importCommand(target, await exported(source));
  expect(await leftIn(target)).toEqual(await leftIn(source));
});

describeOnDatabases("an export", (freshDatabase) => {
  it("leaves out what has expired and is not erased yet, and an upload that has not ended", async () => {
    watchStderr();
    const [source, target] = [await freshDatabase(), temporaryDatabase()];
    const callsign = await startFiles(source, {}, NO_POLLS_MS);
    const kept = await callsign.storeOf({ kept: "A walrus." });
    const expires_after = { anchor: "last_active_at", days: 1 };
    const expired = await callsign.storeOf({ loose: "A seal." }, { expires_after });
    const { id: file_id } = await callsign.upload("A secret.", "secret", {
      expires_after: { anchor: "created_at", seconds: 3600 },
    });
    await callsign.sdk.vectorStores.files.createAndPoll(kept.id, { file_id });
    const upload = openUpload(callsign, 1000);
    await eventually(() => leftIn(source)).toMatchObject({ files: 4, chunks: 3 });

    skipSeconds(2 * 86_400);
    const file = await exported(source);
    upload.abort();
    expect(readFileSync(file, "utf8")).not.toContain("secret.");
    await importCommand(target, file);
    expect(await leftIn(target)).toMatchObject({
      files: 2,
      file_pieces: 2,
      file_batches: 1,
      store_files: 1,
      chunks: 1,
      quota: "A walrus.".length * 2 + "A seal.".length,
    });
    const moved = await startFiles(target);
    expect(await moved.found(kept, "walrus secret")).toEqual(["kept"]);
    expect((await moved.sdk.vectorStores.retrieve(expired.id)).status).toBe("expired");
  });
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
