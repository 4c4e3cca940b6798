import { createHash } from "node:crypto";
import Database from "better-sqlite3";
import { toFile } from "openai";
import { describe, expect, onTestFinished, vi } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { FILE_TABLES, temporaryDatabase } from "../support/database.ts";
import { startEngine, status } from "../support/engine.ts";
import { describeWithPostgres, query } from "../support/postgres.ts";
import { sdkFor } from "../support/sdk.ts";

export const KEYS = [
  { key: "team-key", tenant: "team", admin: true },
  { key: "other-key", tenant: "other" },
];

/** Declares a suite on SQLite and on PostgreSQL. It gets a function that gives a new database. */
export function describeOnDatabases(name, defineSuite, program = "postgres") {
  describe(`${name}, on SQLite`, () => defineSuite(async () => temporaryDatabase()));
  describeWithPostgres(
    `${name}, on PostgreSQL`,
    (server) => defineSuite(() => server.freshDatabase()),
    program,
  );
}

/** The router with two tenants. It is the first one's client, and `other` is the second's. */
export async function startFiles(db, settings = {}, filePollMs = 50) {
  const callsign = await startCallsign(
    { db, keys: KEYS, ...settings },
    { routerOptions: { filePollMs } },
  );
  return {
    ...callsign,
    ...filesClient(callsign, "team-key"),
    other: filesClient(callsign, "other-key"),
  };
}

/** The official client, with short ways to its usual steps. */
export function filesClient(callsign, key) {
  const sdk = sdkFor(callsign, key);
  const upload = async (content, name = "notes.txt", options = {}) =>
    sdk.files.create({
      file: await toFile(Buffer.from(content), name),
      purpose: "assistants",
      ...options,
    });

  /** Makes a store of these files, by name. Each is a text, or a text with its options. */
  async function storeOf(documents, settings = {}) {
    const { id } = await sdk.vectorStores.create(settings);
    const [ids, files] = [{}, []];
    for (const [name, given] of Object.entries(documents)) {
      const { text, ...options } = typeof given === "string" ? { text: given } : given;
      ids[name] = (await upload(text, name)).id;
      files.push({ file_id: ids[name], ...options });
    }
    const batch = await sdk.vectorStores.fileBatches.createAndPoll(id, { files });
    expect(batch.file_counts.completed).toBe(files.length);
    return { id, ids, batch };
  }

  const search = async ({ id }, query, options) =>
    (await sdk.vectorStores.search(id, { query, ...options })).data;
  const found = async (...parameters) =>
    (await search(...parameters)).map(({ filename }) => filename);
  return { sdk, upload, storeOf, search, found };
}

/** Runs SQL on either kind of database, through a connection of its own. */
export async function runSql(db, text) {
  if (db.startsWith("postgres")) return query(`${db}?options=-csearch_path%3Dcallsign`, text);
  const file = new Database(db);
  try {
    const statement = file.prepare(text);
    return statement.reader ? statement.all() : statement.run();
  } finally {
    file.close();
  }
}

/** The tables of users' content that have rows, and the bytes that count against quotas. */
export async function leftIn(db) {
  const content = FILE_TABLES.filter((table) => !/positions|usage|models/.test(table));
  const counts = content.map((table) => `(select count(*) from ${table}) as ${table}`);
  const [row] = await runSql(
    db,
    `select ${counts}, (select sum(abs(bytes)) from file_usage) as quota`,
  );
  return Object.fromEntries(
    Object.entries(row).flatMap(([name, count]) => (Number(count) ? [[name, Number(count)]] : [])),
  );
}

export const eventually = (read) => expect.poll(read, { timeout: 25_000, interval: 25 });

/** Moves the clock of this process, and with it the router's. */
export function skipSeconds(seconds) {
  const now = Date.now() + seconds * 1000;
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

export const SMALL_CHUNKS = {
  type: "static",
  static: { max_chunk_size_tokens: 100, chunk_overlap_tokens: 0 },
};

export const longText = (word, sentences) =>
  Array.from({ length: sentences }, (_, at) => `The ${word} was seen on day ${at}.`).join(" ");

const SYNONYMS = { automobile: "car", physician: "doctor" };

/** A bag of words in which synonyms are one word. Another `seed` is another model. */
function vectorOf(text, { seed, dimensions }) {
  const vector = Array(dimensions).fill(0);
  for (const word of text.toLowerCase().match(/\p{L}+/gu) ?? []) {
    vector[
      createHash("md5")
        .update(seed + (SYNONYMS[word] ?? word))
        .digest()
        .readUInt32LE() % dimensions
    ]++;
  }
  return vector;
}

/** Answers `/v1/embeddings`. Past `maxLength` it refuses as llama-server does, in its server-context.cpp. */
export function embeddings({
  seed = "",
  dimensions = 256,
  maxLength = Number.POSITIVE_INFINITY,
} = {}) {
  return (response, body) => {
    if (!body) return status(200, {})(response);
    if (body.input.some(({ length }) => length > maxLength)) {
      const message =
        "input (803 tokens) is too large to process. increase the physical batch size (current batch size: 512)";
      return status(500, { error: { code: 500, message, type: "server_error" } })(response);
    }
    const data = body.input.map((text, index) => ({
      index,
      embedding: vectorOf(text, { seed, dimensions }),
    }));
    return status(200, { object: "list", data: data.reverse() })(response);
  };
}

export const embeddingSettings = (urls, upstream = {}) => ({
  file_search: { embedding_model: "embedder" },
  failover: { retries: 0 },
  upstreams: urls.map((url, at) => ({
    name: `mock-${at}`,
    urls: [url],
    models: ["embedder"],
    ...upstream,
  })),
});

export async function startWithEmbedder(db, answer = embeddings()) {
  const engine = await startEngine(answer);
  return { engine, callsign: await startFiles(db, embeddingSettings([engine.url])) };
}

export const only = (kind) => ({
  ranking_options: {
    hybrid_search: { embedding_weight: +(kind === "vectors"), text_weight: +(kind === "keywords") },
  },
});

const BOUNDARY = "----boundary";
export const FORM_TYPE = { "content-type": `multipart/form-data; boundary=${BOUNDARY}` };
export const part = (disposition, content) =>
  `--${BOUNDARY}\r\nContent-Disposition: form-data; ${disposition}\r\n\r\n${content}\r\n`;
export const form = (...parts) => `${parts.join("")}--${BOUNDARY}--\r\n`;
export const PURPOSE = part('name="purpose"', "assistants");
export const filePart = (content, name = "a.txt") =>
  part(`name="file"; filename="${name}"`, content);

/** Begins an upload of unknown length that sends so many bytes, and then waits for `end` or `abort`. */
export function openUpload({ url }, bytes, key = "team-key") {
  const { readable, writable } = new TransformStream();
  const [writer, leaving] = [writable.getWriter(), new AbortController()];
  const send = (text) => writer.write(Buffer.from(text)).catch(() => {});
  void send(PURPOSE + filePart("x".repeat(bytes)).slice(0, -2));
  const headers = { ...FORM_TYPE, authorization: `Bearer ${key}` };
  const reply = fetch(`${url}/v1/files`, {
    method: "POST",
    body: readable,
    duplex: "half",
    headers,
    signal: leaving.signal,
  }).then(
    ({ status }) => status,
    () => "broken",
  );
  return {
    abort: () => leaving.abort(),
    end() {
      void send(`\r\n${form()}`).then(() => writer.close().catch(() => {}));
      return reply;
    },
  };
}
