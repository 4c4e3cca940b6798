import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { describe, expect, it } from "vitest";
import { describeLocation, openStore } from "../../src/store/open.ts";

describe("a database's location", () => {
  it.each([
    [":memory:", ":memory:"],
    ["data/callsign.db", resolve("data/callsign.db")],
    ["postgres.db", resolve("postgres.db")],
    ["~/callsign.db", join(homedir(), "callsign.db")],
    ["postgres://me:secret@db:5432/app", "postgres://me@db:5432/app"],
    ["postgresql://me:se@cr:et@db/app", "postgresql://me@db/app"],
    ["postgres://db/app?user=me&password=secret@1", "postgres://db/app"],
    ["postgres://me:secret@[::1]:5432", "postgres://me@[::1]:5432"],
    ["postgres://me:secret@/app?host=/run/postgresql", "postgres://me@/app"],
  ])("shows %s as %s", (location, shown) => {
    expect(describeLocation(location)).toBe(shown);
  });

  it.each([
    "postgres://me:12/secret@db.invalid/app",
    "postgres://me:12?secret@db.invalid/app",
    "postgres://me:secret#1@db.invalid/app",
    "postgres://me:secret",
    "postgres:/me:secret@db.invalid/app",
    "postgresql+asyncpg://me:secret@db.invalid/app",
    "host=db.invalid password=secret",
  ])("refuses %s, and neither shows it nor takes it for a file", async (location) => {
    const { message } = await openStore(location).catch((error) => error);

    expect(message).toContain("--db takes a file, :memory: or postgres://");
    expect(message + describeLocation(location)).not.toContain("secret");
  });
});
