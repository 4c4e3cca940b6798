import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, it, onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { NO_ROWS, rowsOf, temporaryDatabase } from "../support/database.ts";
import { commit, converse, message } from "./turns.ts";

const SECRET = "the-secret-text";
const secret = (id) => message(id, `${SECRET} `.repeat(1000));

async function open() {
  const path = temporaryDatabase();
  const store = await openStore(path);
  onTestFinished(() => store.close());

  // Through another process: closing a file here would drop SQLite's locks on it.
  const cwd = dirname(path);
  const bytes = () => execFileSync("cat", readdirSync(cwd), { cwd, maxBuffer: 2 ** 26 });
  return { path, store: store.forTenant("team"), holdsSecret: () => bytes().includes(SECRET) };
}

describe("erasing from an SQLite file", () => {
  it.each(["012", "021", "102", "120", "201", "210"])(
    "leaves no row and no text of a conversation and its chain, deleted in the order %s",
    async (order) => {
      const { path, store, holdsSecret } = await open();
      const metadata = { note: SECRET };
      const conversation = await converse(store, [secret("seed")], metadata);
      const inside = await commit(store, { conversation, metadata, output: [secret("a")] });
      const child = await commit(store, { previous_response_id: inside, input: [secret("q")] });
      const deletions = [
        () => store.deleteConversation(conversation),
        () => store.deleteResponse(inside),
        () => store.deleteResponse(child),
      ];

      for (const index of order) {
        expect(holdsSecret()).toBe(true);
        await deletions[index]();
      }
      expect(rowsOf(path)).toEqual(NO_ROWS);
      expect(holdsSecret()).toBe(false);
    },
  );

  it("erases a deleted response's instructions at once, though a child needs its items", async () => {
    const { store, holdsSecret } = await open();
    const root = await commit(store, { instructions: SECRET, input: ["q"] });
    await commit(store, { previous_response_id: root });
    await store.deleteResponse(root);

    expect(holdsSecret()).toBe(false);
  });

  it("erases an item that was deleted from the conversation that alone held it", async () => {
    const { store, holdsSecret } = await open();
    await store.deleteConversationItem(await converse(store, ["kept", secret("s")]), "s");

    expect(holdsSecret()).toBe(false);
  });

  it("erases the copy that a running turn took of its deleted parent", async () => {
    const { path, store } = await open();
    const parent = await commit(store, { input: ["q"] });
    const stored = await store.loadChain(parent);
    await store.deleteResponse(parent);
    await store.deleteResponse(await commit(store, { previous_response_id: parent, stored }));

    expect(rowsOf(path)).toEqual(NO_ROWS);
  });

  it("deletes while a backup is reading the file", async () => {
    const { path, store } = await open();
    const id = await commit(store, { input: ["q"] });
    const backup = new Database(path).exec("begin; select * from items");
    await store.deleteResponse(id);
    backup.close();

    expect(rowsOf(path)).toEqual(NO_ROWS);
  });

  it("stores each item once, however long its chain or conversation grows", async () => {
    const { path, store } = await open();
    let source = { conversation: await converse(store) };
    for (let turn = 0; turn < 10; turn++) {
      const stored = turn > 0 ? await store.loadChain(source.previous_response_id) : [];
      const fields = { ...source, stored, input: [`q${turn}`], output: [`a${turn}`] };
      source = { previous_response_id: await commit(store, fields) };
    }

    expect(rowsOf(path).items).toHaveLength(20);
  });
});
