import { linkSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { temporaryFolder } from "../support/callsign.ts";
import { runCommand, serveCommand } from "../support/command.ts";
import { temporaryDatabase } from "../support/database.ts";

const TURN = { model: "demo", input: "Hi", max_output_tokens: 1 };

const attempt = (db, options) => runCommand(["serve", "--port", "0", "--db", db], options).ended;

describe("an SQLite file that is being served", () => {
  it("refuses a second server by any name, and admits one after a crash", async () => {
    const [db, link, hardLink] = [temporaryDatabase(), temporaryDatabase(), temporaryDatabase()];
    const first = await serveCommand(["--db", db]);
    symlinkSync(db, link);
    linkSync(db, hardLink);

    const refusals = await Promise.all([
      attempt("./callsign.db", { cwd: dirname(db) }),
      attempt(link),
      attempt(hardLink),
    ]);
    expect(refusals).toMatchObject(
      [/another 'callsign serve'/, /another 'callsign serve'/, /under another name/].map(
        (reason) => ({ code: 1, stderr: expect.stringMatching(reason) }),
      ),
    );
    expect(readdirSync(dirname(hardLink))).toEqual(["callsign.db"]);

    const response = await first.create(TURN);
    first.signal("SIGKILL");
    await first.ended;
    const second = await serveCommand(["--db", link]);
    expect(await second.get(`/v1/responses/${response.id}`)).toEqual(response);
  });

  it("can be exported, and imported into while it is empty", async () => {
    const [source, target] = [temporaryDatabase(), temporaryDatabase()];
    const [from, to] = await Promise.all([source, target].map((db) => serveCommand(["--db", db])));
    const response = await from.create(TURN);

    const file = join(temporaryFolder(), "all.jsonl");
    expect((await runCommand(["export", file, "--db", source]).ended).code).toBe(0);
    expect((await runCommand(["import", file, "--db", target]).ended).code).toBe(0);
    expect(await to.get(`/v1/responses/${response.id}`)).toEqual(response);
  });
});

it("leaves no lock file beside a file that is not a database", async () => {
  const db = temporaryDatabase();
  writeFileSync(db, "port: 30000\n".repeat(50));

  expect((await attempt(db)).stderr).toMatch(/not an SQLite database/);
  expect(readdirSync(dirname(db))).toEqual(["callsign.db"]);
});
