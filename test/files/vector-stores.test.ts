import { describe, expect, it } from "vitest";
import { allOf } from "../support/sdk.ts";
import {
  describeOnDatabases,
  eventually,
  leftIn,
  longText,
  runSql,
  SMALL_CHUNKS,
  skipSeconds,
  startFiles,
} from "./support.ts";

const DAY = 86_400;
const counts = (some) => ({ in_progress: 0, completed: 0, failed: 0, cancelled: 0, ...some });

describeOnDatabases("a vector store", (freshDatabase) => {
  it("is created, changed, listed and deleted by its tenant alone", async () => {
    const db = await freshDatabase();
    const { sdk, other, upload } = await startFiles(db);
    const stores = sdk.vectorStores;
    const file = await upload("A walrus.");
    const settings = {
      name: "Zoo \0 語",
      description: "Animals",
      metadata: { a: "b" },
      expires_after: { anchor: "last_active_at", days: 2 },
    };
    const { id, ...store } = await stores.create({ ...settings, file_ids: [file.id, file.id] });
    expect(store).toMatchObject({
      ...settings,
      object: "vector_store",
      expires_at: store.last_active_at + 2 * DAY,
    });
    await eventually(() => stores.retrieve(id)).toMatchObject({
      status: "completed",
      usage_bytes: 9,
      file_counts: counts({ completed: 1, total: 1 }),
    });
    expect(await stores.update(id, { name: "New", expires_after: null })).toMatchObject({
      name: "New",
      metadata: { a: "b" },
      expires_at: null,
    });

    const theirs = other.sdk.vectorStores;
    const own = { vector_store_id: id };
    const batch = await stores.fileBatches.create(id, { file_ids: [file.id] });
    for (const call of [
      () => theirs.retrieve(id),
      () => theirs.update(id, { name: "Mine" }),
      () => theirs.delete(id),
      () => theirs.search(id, { query: "walrus" }),
      () => theirs.create({ file_ids: [file.id] }),
      () => theirs.files.list(id),
      () => theirs.files.create(id, { file_id: file.id }),
      () => theirs.files.retrieve(file.id, own),
      () => theirs.files.content(file.id, own),
      () => theirs.files.update(file.id, { ...own, attributes: {} }),
      () => theirs.files.delete(file.id, own),
      () => theirs.fileBatches.retrieve(batch.id, own),
      () => theirs.fileBatches.cancel(batch.id, own),
      () => theirs.fileBatches.listFiles(batch.id, own),
    ]) {
      await expect(call(), String(call)).rejects.toMatchObject({ status: 404 });
    }
    expect((await theirs.list()).data).toEqual([]);

    const second = await stores.create({});
    expect((await allOf(stores.list({ limit: 1 }))).map((each) => each.id)).toEqual([
      second.id,
      id,
    ]);
    for await (const each of stores.list({ limit: 1 })) {
      expect(await stores.delete(each.id)).toEqual({
        id: each.id,
        object: "vector_store.deleted",
        deleted: true,
      });
    }
    await eventually(() => leftIn(db)).toEqual({ files: 1, file_pieces: 1, quota: 9 });
  });

  it("takes a file with attributes, gives its text, and lets it go", async () => {
    const { sdk, upload, found, request } = await startFiles(await freshDatabase());
    const { files } = sdk.vectorStores;
    const store = await sdk.vectorStores.create({});
    const own = { vector_store_id: store.id };
    const text = longText("walrus", 60);
    const { id } = await upload(text);
    const attributes = { year: 2026, "a\0": "\ud800", draft: false };

    expect(await files.createAndPoll(store.id, { file_id: id, attributes })).toEqual({
      id,
      object: "vector_store.file",
      created_at: expect.any(Number),
      vector_store_id: store.id,
      status: "completed",
      usage_bytes: text.length,
      last_error: null,
      attributes,
      chunking_strategy: {
        type: "static",
        static: { max_chunk_size_tokens: 800, chunk_overlap_tokens: 400 },
      },
    });
    const { headers } = await request("GET", `/v1/vector_stores/${store.id}/files/${id}`);
    expect(headers.get("openai-poll-after-ms")).toBe("100");
    expect(await allOf(files.content(id, own))).toEqual([{ type: "text", text }]);
    expect((await files.update(id, { ...own, attributes: { b: 1 } })).attributes).toEqual({ b: 1 });

    expect((await files.create(store.id, { file_id: id })).status, "added again").toBe("completed");
    expect(await found(store, "walrus")).toHaveLength(1);
    await files.createAndPoll(store.id, { file_id: id, chunking_strategy: SMALL_CHUNKS });
    expect(await found(store, "walrus"), "chunked anew").toHaveLength(6);

    expect(await files.delete(id, own)).toEqual({
      id,
      object: "vector_store.file.deleted",
      deleted: true,
    });
    expect(await found(store, "walrus")).toEqual([]);
    expect((await sdk.files.retrieve(id)).id).toBe(id);
  });

  it("counts a batch's files, fails each bad one with its cause, and lists them by status", async () => {
    const db = await freshDatabase();
    const { sdk, upload } = await startFiles(db, {
      tenant_limits: { file_storage_bytes: 150_000 },
    });
    const { files, fileBatches } = sdk.vectorStores;
    const { id } = await sdk.vectorStores.create({});
    const contents = [
      "Good.",
      " \n",
      Buffer.from("504b0506".padEnd(44, "0"), "hex"),
      longText("seal", 2500),
    ];
    const file_ids = [];
    for (const content of contents) file_ids.push((await upload(content, "file")).id);

    await expect(
      fileBatches.create(id, { file_ids: [...file_ids, "file-unknown"] }),
    ).rejects.toMatchObject({ status: 404 });
    expect((await files.list(id)).data).toEqual([]);

    const batch = await fileBatches.createAndPoll(id, { file_ids, attributes: { a: 1 } });
    expect(batch).toMatchObject({
      object: "vector_store.files_batch",
      status: "completed",
      file_counts: counts({ completed: 1, failed: 3, total: 4 }),
    });
    const failed = await fileBatches.listFiles(batch.id, {
      vector_store_id: id,
      filter: "failed",
      order: "asc",
    });
    expect(failed.data).toMatchObject([
      { last_error: { code: "invalid_file" }, attributes: { a: 1 } },
      { last_error: { code: "unsupported_file" } },
      {
        last_error: {
          code: "server_error",
          message: expect.stringContaining("file_storage_bytes"),
        },
        usage_bytes: 0,
      },
    ]);
    await eventually(() => leftIn(db)).toMatchObject({ chunks: 1, chunk_terms: 1 });
    expect((await fileBatches.cancel(batch.id, { vector_store_id: id })).status).toBe("completed");

    for await (const file of files.list(id, { limit: 1 }))
      await files.delete(file.id, { vector_store_id: id });
    expect((await sdk.vectorStores.retrieve(id)).file_counts.total).toBe(0);
  });

  it("takes a batch that needs several transactions, up to its limit of files", async () => {
    const db = await freshDatabase();
    const { sdk, storeOf } = await startFiles(db);
    const { id } = await storeOf({ a: "A walrus." });
    const numbers = (count) =>
      `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count})`;
    await runSql(
      db,
      `${numbers(301)} insert into files (tenant, id, created_at, state, bytes, purpose, filename)
      select 'team', 'file-' || i, 0, 'stored', 0, 'assistants', '"a"' from n`,
    );
    await runSql(
      db,
      `${numbers(9699)} insert into store_files (tenant, store, file, created_at, status, chunk_tokens, overlap_tokens, attributes)
      select 'team', 1, 1, 0, 'failed', 800, 0, '{}' from n`,
    );
    const file_ids = Array.from({ length: 301 }, (_, at) => `file-${at + 1}`);

    const { fileBatches } = sdk.vectorStores;
    await expect(fileBatches.create(id, { file_ids })).rejects.toMatchObject({
      code: "limit_exceeded",
    });
    const batch = await fileBatches.create(id, { file_ids: file_ids.slice(1) });
    expect(batch.file_counts.total).toBe(300);
    const cancelled = await fileBatches.cancel(batch.id, { vector_store_id: id });
    expect(cancelled).toMatchObject({
      status: "cancelled",
      file_counts: { in_progress: 0, total: 300 },
    });
    expect(await allOf(sdk.files.list())).toHaveLength(302);
  });

  it("expires after its last use, and is then emptied", async () => {
    const db = await freshDatabase();
    const { sdk, storeOf, found } = await startFiles(db);
    const store = await storeOf(
      { a: "A walrus." },
      { expires_after: { anchor: "last_active_at", days: 1 } },
    );
    for (const _ of [1, 2]) {
      skipSeconds(DAY - 100);
      expect(await found(store, "walrus")).toEqual(["a"]);
    }

    skipSeconds(DAY + 1);
    const expired = { status: 400, code: "vector_store_expired" };
    await expect(found(store, "walrus")).rejects.toMatchObject(expired);
    await expect(
      sdk.vectorStores.files.create(store.id, { file_id: store.ids.a }),
    ).rejects.toMatchObject(expired);
    expect(await sdk.vectorStores.retrieve(store.id)).toMatchObject({
      status: "expired",
      usage_bytes: 0,
    });
    await eventually(() => leftIn(db)).toEqual({
      vector_stores: 1,
      files: 1,
      file_pieces: 1,
      quota: 9,
    });
    await sdk.vectorStores.delete(store.id);
    await eventually(() => leftIn(db)).not.toHaveProperty("vector_stores");
  });
});

describe("a request to a vector store", () => {
  const nested = (depth) =>
    depth === 1
      ? { type: "eq", key: "a", value: 1 }
      : { type: "and", filters: [nested(depth - 1)] };
  const sizes = (max_chunk_size_tokens, chunk_overlap_tokens) => ({
    file_id: "f",
    chunking_strategy: { type: "static", static: { max_chunk_size_tokens, chunk_overlap_tokens } },
  });
  const many = Object.fromEntries(Array.from({ length: 17 }, (_, at) => [at, at]));

  it.each([
    ["", { expires_after: { anchor: "last_active_at", days: 0 } }, "expires_after.days"],
    ["/files", sizes(99, 0), "chunking_strategy.static.max_chunk_size_tokens"],
    ["/files", sizes(100, 51), "chunking_strategy.static.chunk_overlap_tokens"],
    ["/files", { file_id: "f", attributes: many }, "attributes"],
    ["/files", { file_id: "f", attributes: { a: [] } }, "attributes.a"],
    ["/files", { file_id: "f", attributes: { a: "x".repeat(513) } }, "attributes.a"],
    ["/file_batches", {}, "file_ids"],
    ["/file_batches", { file_ids: ["f"], files: [{ file_id: "f" }] }, "files"],
    ["/file_batches", { file_ids: Array(2001).fill("f") }, "file_ids"],
    ["/search", {}, "query"],
    ["/search", { query: "" }, "query"],
    ["/search", { query: Array(17).fill("a") }, "query"],
    ["/search", { query: ["a", "x".repeat(4097)] }, "query[1]"],
    ["/search", { query: "a", max_num_results: 51 }, "max_num_results"],
    ["/search", { query: "a", filters: nested(11) }, "filters"],
    [
      "/search",
      { query: "a", filters: { type: "in", key: "a", filters: [], value: Array(1000).fill(1) } },
      "filters",
    ],
    [
      "/search",
      { query: "a", filters: { type: "in", key: "a", value: Array(1000).fill(1) } },
      "filters",
    ],
    [
      "/search",
      { query: "a", filters: { type: "or", filters: [{ type: "like", key: "a", value: 1 }] } },
      "filters.filters[0].type",
    ],
    ["/search", { query: "a", filters: { type: "eq", key: "a", value: [1] } }, "filters.value"],
    [
      "/search",
      { query: "a", ranking_options: { hybrid_search: { embedding_weight: 0, text_weight: 0 } } },
      "ranking_options.hybrid_search",
    ],
  ])("at %j is refused for its field, case %#", async (path, body, param) => {
    const { post, request } = await startFiles(":memory:");
    const store = `/v1/vector_stores/${(await post("/v1/vector_stores")).id}`;
    expect(await request("POST", store + path, body)).toMatchObject({
      status: 400,
      error: { param },
    });
    await post(`${store}/search`, { query: "a", filters: nested(10) });
  });
});
