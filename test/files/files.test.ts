import { randomBytes } from "node:crypto";
import { describe, expect, it } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { allOf } from "../support/sdk.ts";
import {
  describeOnDatabases,
  eventually,
  FORM_TYPE,
  filePart,
  form,
  leftIn,
  openUpload,
  PURPOSE,
  part,
  skipSeconds,
  startFiles,
} from "./support.ts";

const MIB = 1024 * 1024;
const idsOf = (page) => page.data.map(({ id }) => id);

describeOnDatabases("files", (freshDatabase) => {
  it("come back byte for byte, to their tenant alone, until they are deleted", async () => {
    const db = await freshDatabase();
    const { sdk, upload, other } = await startFiles(db);
    const [bytes, exact] = [randomBytes(MIB + 12_345), randomBytes(MIB)];
    const file = await upload(bytes, "data.bin");
    expect(file).toEqual({
      id: expect.stringMatching(/^file-[\da-f]{32}$/),
      object: "file",
      bytes: bytes.length,
      created_at: expect.any(Number),
      expires_at: null,
      filename: "data.bin",
      purpose: "assistants",
      status: "processed",
    });
    expect(await sdk.files.waitForProcessing(file.id)).toEqual(file);
    for (const call of ["retrieve", "content", "delete"]) {
      await expect(other.sdk.files[call](file.id)).rejects.toMatchObject({ status: 404 });
    }
    expect((await other.sdk.files.list()).data).toEqual([]);

    for (const [{ id }, sent] of [
      [file, bytes],
      [await upload(exact), exact],
      [await upload(""), Buffer.of()],
    ]) {
      expect(Buffer.from(await (await sdk.files.content(id)).arrayBuffer()).equals(sent)).toBe(
        true,
      );
      expect(await sdk.files.delete(id)).toEqual({ id, object: "file", deleted: true });
      await expect(sdk.files.retrieve(id)).rejects.toMatchObject({ status: 404 });
    }
    await eventually(() => leftIn(db)).toEqual({});
  });

  it("are loaded for a turn within its limit", async () => {
    const db = await freshDatabase();
    const file = await (await startFiles(db)).upload("abc");
    const store = await openStore(db);
    const team = store.forTenant("team");
    expect(await team.loadFile(file.id, 3)).toEqual({ file, bytes: Buffer.from("abc") });
    await expect(team.loadFile(file.id, 2)).rejects.toMatchObject({ kind: "limitExceeded" });
    expect(await store.forTenant("other").loadFile(file.id, 3)).toBeUndefined();
    await store.close();
  });

  it("are listed in pages, in both directions, and can be deleted while they are listed", async () => {
    const { sdk, upload } = await startFiles(await freshDatabase());
    const ids = [];
    for (const purpose of ["assistants", "vision", "assistants", "evals", "assistants"]) {
      ids.push((await upload("x", "a", { purpose })).id);
    }
    expect(idsOf(await sdk.files.list())).toEqual(ids.toReversed());
    expect(idsOf(await sdk.files.list({ purpose: "vision" }))).toEqual([ids[1]]);
    expect(idsOf(await sdk.files.list({ order: "asc", after: ids[1], limit: 2 }))).toEqual(
      ids.slice(2, 4),
    );
    expect(idsOf(await sdk.files.list({ order: "asc", before: ids[3], limit: 2 }))).toEqual(
      ids.slice(1, 3),
    );
    await expect(sdk.files.list({ after: "file-unknown" })).rejects.toMatchObject({
      status: 404,
      param: "after",
    });

    for await (const { id } of sdk.files.list({ limit: 2 })) await sdk.files.delete(id);
    expect(await allOf(sdk.files.list())).toEqual([]);
  });

  it("expire, and then leave every store and the database", async () => {
    const db = await freshDatabase();
    const { sdk, upload, found } = await startFiles(db);
    const file = await upload("A walrus.", "a.txt", {
      expires_after: { anchor: "created_at", seconds: 3600 },
    });
    expect(file.expires_at).toBe(file.created_at + 3600);
    const store = await sdk.vectorStores.create({});
    await sdk.vectorStores.files.createAndPoll(store.id, { file_id: file.id });
    expect(await found(store, "walrus")).toEqual(["a.txt"]);

    skipSeconds(3601);
    expect(await found(store, "walrus")).toEqual([]);
    await expect(sdk.files.retrieve(file.id)).rejects.toMatchObject({ status: 404 });
    await eventually(() => leftIn(db)).toEqual({ vector_stores: 1 });
  });

  it("keep to their tenant's quota when they arrive together, and give it back", async () => {
    const db = await freshDatabase();
    const settings = { tenants: { team: { file_storage_bytes: 1000 } } };
    const first = await startFiles(db, settings);
    const second = db.startsWith("postgres") ? await startFiles(db, settings) : first;
    const outcomes = await Promise.allSettled(
      Array.from({ length: 10 }, (_, at) => (at % 2 ? first : second).upload("x".repeat(300))),
    );
    const refusals = outcomes.flatMap(({ reason }) => reason?.code ?? []);
    expect(refusals).toEqual(Array(7).fill("storage_quota_exceeded"));
    await eventually(() => leftIn(db)).toEqual({ files: 3, file_pieces: 3, quota: 900 });

    await first.upload("x".repeat(100));
    await first.other.upload("x".repeat(2000));
    await expect(first.upload(randomBytes(3 * MIB))).rejects.toMatchObject({
      code: "storage_quota_exceeded",
    });
    await first.sdk.files.delete(outcomes.find(({ value }) => value).value.id);
    await second.upload("x".repeat(300));
  });

  it("are not seen while they arrive, and leave nothing if their client goes", async () => {
    const db = await freshDatabase();
    const callsign = await startFiles(db);
    const upload = openUpload(callsign, 1.2 * MIB);
    await eventually(() => leftIn(db)).toMatchObject({ file_pieces: 2 });
    expect((await callsign.sdk.files.list()).data).toEqual([]);
    upload.abort();
    await eventually(() => leftIn(db)).toEqual({});
  });
});

describe("an upload", () => {
  const post = (callsign, body, headers = FORM_TYPE) =>
    callsign.request("POST", "/v1/files", body, { headers });

  it.each([
    "résumé 日本語 👩‍👩‍👧.txt",
    "naïve.txt",
    'say "hi"; a=b.txt',
    "<script>alert(1)</script>.html",
    "two\r\nSet-Cookie: lines.txt",
    "100%25 sure.txt",
    "reports/2026/a.txt",
  ])("keeps the name %j, which stays text in a download's headers", async (name) => {
    const { sdk, url } = await startFiles(":memory:");
    const body = new FormData();
    body.append("file", new File(["<h1>Hi</h1>"], name));
    body.append("purpose", "user_data");
    const reply = await fetch(`${url}/v1/files`, {
      method: "POST",
      body,
      headers: { authorization: "Bearer team-key" },
    });
    const { id, filename } = await reply.json();
    expect(filename).toBe(name);

    const { headers } = await sdk.files.content(id);
    const { default: disposition } = await import("content-disposition");
    expect(headers.get("content-disposition")).toMatch(/^attachment; [ -~]+$/);
    expect(disposition.parse(headers.get("content-disposition")).parameters.filename).toBe(
      name.split("/").at(-1),
    );
    expect(Object.fromEntries(headers)).toMatchObject({
      "content-type": "application/octet-stream",
      "x-content-type-options": "nosniff",
    });
  });

  it("takes its fields in any order, and a batch file expires in 30 days", async () => {
    const callsign = await startFiles(":memory:");
    const batch = part('name="purpose"', "batch");
    for (const parts of [
      [batch, filePart("abc")],
      [filePart("abc"), batch],
    ]) {
      const { body } = await post(callsign, form(...parts));
      expect(body).toMatchObject({
        bytes: 3,
        purpose: "batch",
        expires_at: body.created_at + 30 * 86_400,
      });
    }
  });

  const seconds = (value) => part('name="expires_after[seconds]"', value);
  const anchor = part('name="expires_after[anchor]"', "created_at");
  it.each([
    ["no purpose", form(filePart("a")), 400, /Missing.*'purpose'/],
    [
      "an unknown purpose",
      form(filePart("a"), part('name="purpose"', "fun")),
      400,
      /'purpose'.*'fun'/,
    ],
    ["no file", form(PURPOSE), 400, /Missing.*'file'/],
    ["a file as a plain field", form(PURPOSE, part('name="file"', "a.txt")), 400, /file=@NAME/],
    ["a file in another field", form(PURPOSE, part('name="doc"; filename="a"', "a")), 400, /'doc'/],
    ["two files", form(PURPOSE, filePart("a"), filePart("b")), 400, /Send one file/],
    ["a very long name", form(PURPOSE, filePart("a", "n".repeat(600))), 400, /'filename'.*512/],
    ["too short a life", form(PURPOSE, filePart("a"), seconds("60")), 400, /at least 3600/],
    [
      "an anchor without seconds",
      form(PURPOSE, filePart("a"), anchor),
      400,
      /expires_after\[seconds\]/,
    ],
    [
      "very many fields",
      form(filePart("a"), ...Array(50).fill(PURPOSE)),
      400,
      /more than 16 parts/,
    ],
    ["an end inside its file", PURPOSE + filePart("abc"), 400, /malformed/],
    ["an end inside a field", filePart("abc") + PURPOSE.slice(0, -4), 400, /malformed/],
    ["an end inside a header", PURPOSE + filePart("abc").slice(0, 30), 400, /malformed/],
    ["no parts", "junk", 400, /malformed/],
    ["an empty body", "", 400, /malformed|Missing/],
    ["a byte too many", form(PURPOSE, filePart("x".repeat(1001))), 413, /limits.file_bytes/],
    ["far too many bytes", form(PURPOSE, filePart("x".repeat(2 * MIB))), 413, /limits.file_bytes/],
    ["JSON", "{}", 415, /multipart/, { "content-type": "application/json" }],
    ["no boundary", "x", 400, /Boundary/, { "content-type": "multipart/form-data" }],
    ["compression", "x", 415, /gzip/, { ...FORM_TYPE, "content-encoding": "gzip" }],
  ])("with %s is refused", async (_, body, status, message, headers) => {
    const callsign = await startFiles(":memory:", { limits: { file_bytes: 1000 } });
    const reply = await post(callsign, body, headers);
    expect([reply.status, reply.error?.message]).toEqual([status, expect.stringMatching(message)]);
    expect((await callsign.sdk.files.list()).data).toEqual([]);
    expect((await callsign.upload("x".repeat(1000))).bytes).toBe(1000);
  });

  it("of unknown length is refused once it passes the limit", async () => {
    const callsign = await startFiles(":memory:", { limits: { file_bytes: MIB } });
    expect(await openUpload(callsign, 2 * MIB).end()).toBe(413);
    expect(await openUpload(callsign, MIB).end()).toBe(200);
  });

  it("and its download may be larger than a body and than the memory budget, which a client that leaves gives back", async () => {
    const { sdk, upload, get } = await startFiles(":memory:", {
      limits: { body_bytes: MIB, memory_bytes: 4 * MIB },
    });
    const { id } = await upload(Buffer.alloc(12 * MIB));
    expect((await (await sdk.files.content(id)).arrayBuffer()).byteLength).toBe(12 * MIB);
    await (await sdk.files.content(id)).body.cancel();
    await eventually(() => get("/metrics")).toMatch(/^callsign_memory_held_bytes 0$/m);
  });
});
