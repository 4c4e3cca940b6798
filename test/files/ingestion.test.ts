import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { ClaimLost } from "../../src/turn/file-store.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { serveCommand } from "../support/command.ts";
import { temporaryDatabase } from "../support/database.ts";
import { startEngine } from "../support/engine.ts";
import { describeWithPostgres } from "../support/postgres.ts";
import {
  describeOnDatabases,
  embeddingSettings,
  embeddings,
  eventually,
  filesClient,
  KEYS,
  leftIn,
  longText,
  openUpload,
  runSql,
  SMALL_CHUNKS,
  skipSeconds,
  startFiles,
  startWithEmbedder,
} from "./support.ts";

/** Holds the embedding of chunks, which is the last step of indexing a file, until `release`. */
function heldChunks() {
  const texts = [];
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  async function answer(response, body) {
    const chunk = body?.input.find((text) => text.endsWith("."));
    if (chunk) await (texts.push(chunk) && released);
    embeddings()(response, body);
  }
  return Object.assign(answer, { texts, release });
}

/** Makes a store of these texts without waiting for it. */
async function queue({ sdk, upload }, texts) {
  const file_ids = [];
  for (const text of texts) file_ids.push((await upload(text)).id);
  const { id } = await sdk.vectorStores.create({});
  const batch = await sdk.vectorStores.fileBatches.create(id, {
    file_ids,
    chunking_strategy: SMALL_CHUNKS,
  });
  return { id, file_ids, batch };
}

const countsOf = async ({ sdk }, { id }) => (await sdk.vectorStores.retrieve(id)).file_counts;

async function serveWith(settings, options) {
  const file = join(temporaryFolder(), "callsign.yaml");
  writeFileSync(file, JSON.stringify({ keys: KEYS, ...settings }));
  const command = await serveCommand(["--config", file], options);
  return { ...command, ...filesClient(command, "team-key") };
}

describeOnDatabases(
  "the queue of files to index",
  (freshDatabase) => {
    it("survives kill -9, after which a file is indexed once and an upload is erased", async () => {
      const db = await freshDatabase();
      const held = heldChunks();
      const engine = await startEngine(held);
      const first = await serveWith({ db, ...embeddingSettings([engine.url]) });
      const text = longText("walrus", 100);
      const store = await queue(first, [text]);
      openUpload(first, 600_000);
      await eventually(() => leftIn(db)).toMatchObject({ chunks: 10, file_pieces: 2 });
      expect(await first.found(store, "walrus"), "half a file").toEqual([]);
      first.signal("SIGKILL");
      await first.ended;

      // Replicas wait until a dead one's leases have run out. A server of SQLite need not.
      if (db.startsWith("postgres")) {
        await runSql(db, "update leases set expires_at = now()");
        skipSeconds(31);
      }
      const { callsign } = await startWithEmbedder(db);
      await eventually(() => countsOf(callsign, store)).toMatchObject({ completed: 1 });
      const { usage_bytes } = await callsign.sdk.vectorStores.retrieve(store.id);
      await eventually(() => leftIn(db)).toMatchObject({
        files: 1,
        chunks: 10,
        chunk_terms: 10,
        chunk_vectors: 10,
        quota: text.length + usage_bytes,
      });
    });

    it("lets no tenant wait for another's files, and stops those that are cancelled or deleted", async () => {
      const db = await freshDatabase();
      const held = heldChunks();
      const { callsign } = await startWithEmbedder(db, held);
      const store = await queue(callsign, ["One.", "Two.", "Three.", "Four.", "Five.", "Six."]);
      await eventually(() => held.texts).toHaveLength(2);
      await eventually(() => callsign.get("/metrics")).toMatch(/^callsign_queued_files 6$/m);
      await callsign.other.storeOf({ theirs: "Not held" });

      await callsign.sdk.files.delete(store.file_ids[0]);
      const batch = await callsign.sdk.vectorStores.fileBatches.cancel(store.batch.id, {
        vector_store_id: store.id,
      });
      expect(batch).toMatchObject({ status: "cancelled", file_counts: { cancelled: 5, total: 5 } });
      held.release();
      await callsign.storeOf({ later: "Later." });
      await eventually(() => leftIn(db)).toMatchObject({ chunks: 2, chunk_vectors: 2 });
      expect(await countsOf(callsign, store)).toMatchObject({ cancelled: 5, total: 5 });
    });

    it("counts no stop against a file, and fails one that has broken off three times", async () => {
      const db = await freshDatabase();
      const held = heldChunks();
      const first = await startWithEmbedder(db, held);
      const store = await queue(first.callsign, ["One.", "Two."]);
      await eventually(() => held.texts).toHaveLength(2);
      await first.callsign.stop();
      expect(await runSql(db, "select attempts from store_files")).toEqual([
        { attempts: 0 },
        { attempts: 0 },
      ]);

      await runSql(db, "update store_files set attempts = seq + 1");
      const second = await startFiles(db);
      await eventually(() => countsOf(second, store)).toMatchObject({ completed: 1, failed: 1 });
      const { last_error } = await second.sdk.vectorStores.files.retrieve(store.file_ids[1], {
        vector_store_id: store.id,
      });
      expect(last_error).toEqual({
        code: "server_error",
        message: expect.stringContaining("3 times"),
      });
    });
  },
  "pgvector",
);

describeWithPostgres(
  "replicas",
  (server) => {
    it("share a tenant's files, and index each once", async () => {
      const db = await server.freshDatabase();
      const held = heldChunks();
      const [{ callsign }] = await Promise.all([
        startWithEmbedder(db, held),
        startWithEmbedder(db, held),
      ]);
      const texts = ["A.", "B.", "C.", "D.", "E.", "F."];
      const store = await queue(callsign, texts);
      await eventually(() => held.texts).toHaveLength(4);
      held.release();
      await eventually(() => countsOf(callsign, store)).toMatchObject({ completed: 6 });
      expect(held.texts.sort()).toEqual(texts);
    });

    it("cannot write for a file that another has taken over", async () => {
      const db = await server.freshDatabase();
      const first = await startWithEmbedder(db, heldChunks());
      await queue(first.callsign, ["One."]);
      await first.callsign.stop();

      const claim = async () => {
        const store = await openStore(db);
        onTestFinished(() => store.close());
        return store.files.forTenant("team").claimIngestion(true);
      };
      const stalled = await claim();
      expect(await claim()).toBeUndefined();
      await runSql(db, "delete from leases");
      const next = await claim();
      await expect(stalled.complete()).rejects.toThrow(ClaimLost);
      await next.complete();
    });
  },
  "pgvector",
);

describe("without sqlite-vec's binary", () => {
  it("search is by keyword alone, and the log says why", async () => {
    const engine = await startEngine(embeddings());
    const otherMachine =
      "Object.defineProperty(process,'arch',{value:'s390x'});(await import('module')).syncBuiltinESMExports()";
    const env = {
      NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(otherMachine)}`,
    };
    const callsign = await serveWith(
      { db: temporaryDatabase(), ...embeddingSettings([engine.url]) },
      { env },
    );
    expect(await callsign.found(await callsign.storeOf({ car: "A car." }), "car")).toEqual(["car"]);
    callsign.signal("SIGTERM");
    const { code, stdout, stderr } = await callsign.ended;
    expect([code, stdout + stderr]).toEqual([
      0,
      expect.stringMatching(/by keyword alone, because sqlite-vec cannot be loaded/),
    ]);
  });
});
