import { join } from "node:path";
import Database from "better-sqlite3";
import { temporaryFolder } from "./callsign.ts";
import { query } from "./postgres.ts";

/** The path for an SQLite file, alone in a folder that lasts as long as the test. */
export const temporaryDatabase = () => join(temporaryFolder(), "callsign.db");

/** Works on the file through a connection of its own, as another program would. */
export function withDatabase(path, work) {
  const file = new Database(path);
  try {
    return work(file);
  } finally {
    file.close();
  }
}

export const NO_ROWS = {
  conversations: [],
  responses: [],
  items: [],
  runs: [],
  journal: [],
  approvals: [],
};

/** The columns that storage version 9 added. Exports do not carry them. */
const LOCAL_COLUMNS = {
  conversations: ["revision", "counted_seq", "item_count", "item_bytes", "compactions"],
  responses: ["request_digest", "idempotency_key"],
  runs: ["backend"],
};

function withoutLocalColumns(table, rows) {
  for (const row of rows) for (const name of LOCAL_COLUMNS[table] ?? []) delete row[name];
  return rows;
}

/** Every row of every table, with the columns that an export carries. */
export function rowsOf(path) {
  return withDatabase(path, (file) =>
    Object.fromEntries(
      Object.keys(NO_ROWS).map((table) => [
        table,
        withoutLocalColumns(table, file.prepare(`select * from ${table}`).all()),
      ]),
    ),
  );
}

/** The tables that storage version 10 added, each before those that it refers to. */
export const FILE_TABLES = [
  "list_positions",
  "file_usage",
  "chunk_terms",
  "chunk_vectors",
  "embedding_models",
  "chunks",
  "store_files",
  "file_batches",
  "vector_stores",
  "file_pieces",
  "files",
];

const UNDO_VERSION_10 = FILE_TABLES.map((table) => `drop table ${table};`).join(" ");

const UNDO_VERSION_9 = `${UNDO_VERSION_10} drop table imports; drop index responses_idempotency_key;
  ${Object.entries(LOCAL_COLUMNS)
    .flatMap(([table, names]) => names.map((name) => `alter table ${table} drop column ${name};`))
    .join(" ")}`;

/** These turn a file into what an older storage version would have written. */
export const BACK_TO_VERSION_5 = `${UNDO_VERSION_9} drop table traces; drop index responses_list;
  drop index responses_conversation; create index responses_conversation on responses (conversation);
  drop index conversations_list; drop index items_call; alter table items drop column call_id;
  alter table responses drop column model; alter table responses drop column report;
  drop index responses_base; drop index responses_input_digest;
  alter table responses drop column base; alter table responses drop column input_digest;
  pragma user_version = 5`;

export const BACK_TO_VERSION_2 = `${BACK_TO_VERSION_5}; drop table approvals; drop table runs; drop table journal;
  drop index responses_age; drop index conversations_age;
  alter table conversations drop column updated_at; pragma user_version = 2`;

/** Runs one of those on PostgreSQL. */
export function turnBack(url, statements) {
  const own = statements.replaceAll("pragma user_version", "update storage_version set version");
  return query(url, `set search_path = callsign; drop function raise_revision cascade; ${own}`);
}

/** Every row of every table in order, from an SQLite file or from PostgreSQL. */
export async function rowsIn(location) {
  if (!location.startsWith("postgres")) return rowsOf(location);

  const rows = {};
  for (const table of Object.keys(NO_ROWS)) {
    const all = await query(location, `select * from callsign.${table} order by seq`);
    rows[table] = withoutLocalColumns(table, all);
  }
  return rows;
}
