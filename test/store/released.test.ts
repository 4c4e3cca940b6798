import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { exportCommand, importCommand } from "../../src/cli/transfer.ts";
import { MIGRATIONS } from "../../src/store/sql/migrations.ts";
import { describeOnBoth } from "../background/replicas.ts";
import { only, startWithEmbedder } from "../files/support.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, say, textReply, think } from "../support/chat-frames.ts";
import { rowsIn, temporaryDatabase } from "../support/database.ts";
import { callsOf, output, user, WEATHER } from "../support/items.ts";

// Each folder holds what one storage version wrote, and what its API then answered. None of them
// ever changes: whatever users stored has to open whole in every later release.

const FIXTURES = fileURLToPath(new URL("../fixtures/storage/", import.meta.url));
const CURRENT = `version-${MIGRATIONS.length}`;
const SETTINGS = {
  keys: [
    { key: "team-key", tenant: "team" },
    { key: "other-key", tenant: "other" },
  ],
};
const THINKING = [think("Paris it is."), ...callReply("Paris")];

mkdirSync(FIXTURES, { recursive: true });

/** Makes a vector store whose chunks have vectors. */
async function fillStore(db) {
  const { callsign } = await startWithEmbedder(db);
  const refunds = { text: "Refunds take 14 days. 北京 café", attributes: { year: 2026 } };
  const store = await callsign.storeOf(
    { "語.txt": refunds, car: "A day's car" },
    { name: "Handbook" },
  );
  await callsign.stop();
  return store;
}

/** Stores one of everything else. Gives the paths to get, and the turns that can follow. */
async function fill({ callsign, engine }, store) {
  const turn = async (frames, body) => {
    engine.answer(frames);
    return (await callsign.stream({ input: "Weather? \0\ud800 語", tools: [WEATHER], ...body }))
      .response;
  };
  const answerTo = (response) => output(callsOf(response)[0].call_id);

  const deleted = await turn(textReply("Hello."));
  const asking = await turn(THINKING, { previous_response_id: deleted.id, metadata: { a: "b" } });
  await callsign.delete(`/v1/responses/${deleted.id}`);

  const { id: conversation } = await callsign.post("/v1/conversations", { items: [user("Seed")] });
  const inside = await turn(textReply(), { conversation });
  const failed = await turn([say("Sun")], { conversation });
  const background = await turn(textReply(), { background: true });

  const history = [user("A long task. ".repeat(200))];
  history.push(...(await turn(textReply(), { input: history })).output, user("Go on"));
  const resent = await turn(textReply(), { input: history });

  const unstored = await turn(THINKING, { store: false });
  const sealed = unstored.output.map(({ content: _, ...item }) => item);
  engine.answer(textReply("A summary."));
  const compacted = await callsign.post("/v1/responses/compact", {
    model: "test-model",
    previous_response_id: resent.id,
  });

  const [ofFile, ofStore] = [`/v1/files/${store.ids["語.txt"]}`, `/v1/vector_stores/${store.id}`];

  const responses = [asking, inside, failed, background, resent].map(
    ({ id }) => `/v1/responses/${id}`,
  );
  return {
    gone: `/v1/responses/${deleted.id}`,
    paths: [
      ...responses.flatMap((path) => [path, `${path}/input_items`]),
      `/v1/responses/${background.id}?stream=true`,
      `/v1/conversations/${conversation}`,
      `/v1/conversations/${conversation}/items`,
      ...[
        ofFile,
        `${ofFile}/content`,
        `${ofStore}/files`,
        `${ofStore}/file_batches/${store.batch.id}`,
      ],
    ],
    searches: ["refunded day", "北京", "cafe"].map((query) => [`${ofStore}/search`, { query }]),
    turns: [
      { previous_response_id: asking.id, input: [answerTo(asking)] },
      { previous_response_id: inside.id, input: "And?" },
      { previous_response_id: resent.id, input: "And?" },
      { conversation, input: "And?" },
      { input: [user("Weather?"), ...sealed, answerTo(unstored)] },
      { input: [...compacted.output, user("And?")] },
    ],
    resend: { input: [...history, user("More")] },
  };
}

/** What the API answers, and what the engine is sent. It stores nothing. */
async function observe({ callsign, engine }, { paths, turns, searches = [] }) {
  const [replies, prompts] = [[], []];
  for (const path of paths) {
    const { status, body, events } = await callsign.request("GET", path);
    expect([status, (await callsign.withKey("other-key").request("GET", path)).status]).toEqual([
      200, 404,
    ]);
    replies.push(body ?? events);
  }
  for (const search of searches) {
    const { data } = await callsign.post(...search);
    replies.push(data.map((each) => ({ ...each, score: each.score.toFixed(6) })));
  }
  engine.answer(textReply());
  for (const turn of turns) {
    await callsign.create({ ...turn, store: false });
    prompts.push(engine.lastBody.messages);
  }
  return { replies, prompts };
}

async function expectWhole(version, db) {
  const { questions, seen } = JSON.parse(
    readFileSync(`${FIXTURES}${version}/answers.json`, "utf8"),
  );
  const started = await startWithEngine([], { db, ...SETTINGS });
  expect(await observe(started, questions)).toMatchObject(seen);
  expect((await started.callsign.request("GET", questions.gone)).status).toBe(404);

  // A fixture's digests may be of a kind that is not looked up, so the history is sent once more.
  await started.callsign.create({ input: questions.resend.input.slice(0, -1) });
  const before = (await rowsIn(db)).items.length;
  await started.callsign.create(questions.resend);
  expect((await rowsIn(db)).items.length - before, "the rows of a resent history").toBe(2);
}

describe("a released database", () => {
  it("is kept for this storage version. WRITE_FIXTURE=1 writes a missing one", async () => {
    if (process.env.WRITE_FIXTURE && !readdirSync(FIXTURES).includes(CURRENT)) {
      const folder = FIXTURES + CURRENT;
      const db = `${folder}/storage.sqlite`;
      const store = await fillStore(db);
      const started = await startWithEngine([], {
        db,
        ...SETTINGS,
        traces: { capture: "problems" },
      });
      const questions = await fill(started, store);
      const seen = await observe(started, questions);
      await started.callsign.stop();

      writeFileSync(`${folder}/answers.json`, `${JSON.stringify({ questions, seen })}\n`);
      await exportCommand(db, `${folder}/export.jsonl`);
    }
    expect(readdirSync(FIXTURES)).toContain(CURRENT);
  });

  it.each(readdirSync(FIXTURES))("of %s opens whole", async (version) => {
    const db = temporaryDatabase();
    copyFileSync(`${FIXTURES}${version}/storage.sqlite`, db);
    await expectWhole(version, db);
  });

  it("keeps its vectors, which are not made again", async () => {
    const db = temporaryDatabase();
    copyFileSync(`${FIXTURES}version-10/storage.sqlite`, db);
    const { callsign, engine } = await startWithEmbedder(db);
    const [store] = (await callsign.sdk.vectorStores.list()).data;
    expect(await callsign.found(store, "automobile", only("vectors"))).toEqual(["car"]);
    expect(engine.requests.flatMap(({ body }) => body?.input ?? [])).not.toContain("A day's car");
  });
});

describeOnBoth("a released export", (freshDatabase) => {
  it.each(readdirSync(FIXTURES))("of %s imports whole", async (version) => {
    const db = await freshDatabase();
    await importCommand(db, `${FIXTURES}${version}/export.jsonl`);
    await expectWhole(version, db);
  });
});
