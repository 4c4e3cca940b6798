import { join } from "node:path";
import Database from "better-sqlite3";
import { limitFileSize } from "../../test/support/file-size-limit.ts";
import { PostgresServer, query } from "../../test/support/postgres-server.ts";
import { explainMissing, findProgram } from "../support/find-program.ts";

// A full disk is a limit on the size of files, set on whichever processes write the database.

function openSqlite(folder) {
  const location = join(folder, "faults.db");

  async function rows(text) {
    const file = new Database(location, { readonly: true });
    try {
      return file.prepare(text).all();
    } finally {
      file.close();
    }
  }

  async function change(text, value) {
    const file = new Database(location);
    const changed = file.prepare(text).all({ 1: value });
    file.close();
    return changed;
  }

  return {
    location,
    rows,
    change,
    limitDisk: (life, bytes) => limitFileSize(life.pid, bytes),
    freeDisk: async (life) => life.wasKilled || limitFileSize(life.pid, "unlimited"),
    // Its locks are in the router's memory, where only a turn can find them.
    leases: async () => [],
    async damage() {
      const faults = await rows(
        "select * from pragma_integrity_check where integrity_check != 'ok'",
      );
      return [...faults, ...(await rows("pragma foreign_key_check"))];
    },
    remove: async () => {},
  };
}

async function openPostgres() {
  const program = findProgram("postgres");
  if (!program) throw new Error(explainMissing("postgres"));
  const server = new PostgresServer(program);
  await server.create();

  const location = await server.freshDatabase();
  const rows = (text, values) =>
    query(`${location}?options=-csearch_path%3Dcallsign`, text, values);

  return {
    location,
    rows,
    change: (text, value) => rows(text, [value]),
    limitDisk: (_, bytes) => server.limitFiles(bytes),
    // PostgreSQL shuts down when it cannot write its log, and recovers at its next start.
    freeDisk: () => server.restart(),
    leases: () => rows("select conversation, expires_at > clock_timestamp() as live from leases"),
    // It enforces its foreign keys, and has no check of its files built in.
    damage: async () => [],
    remove: () => server.remove(),
  };
}

export const DATABASES = { sqlite: openSqlite, postgres: openPostgres };
