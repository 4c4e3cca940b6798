import { Kysely, PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler, sql } from "kysely";
import type { SqlDatabase, Use } from "../database.ts";
import { DATA_TABLES, type DataTable, type Db, type Scope, type Tables } from "../tables.ts";
import { isTransient, PoolDriver, type Timeouts } from "./driver.ts";
import { forgetCrashedHolders, Leases } from "./leases.ts";
import { LOCK_SPACE, migrate, SCHEMA } from "./schema.ts";

interface Timing extends Timeouts {
  /** How long a lease outlives its last renewal. */
  lease: number;
}

export const STANDARD_TIMING: Timing = { connect: 5000, statement: 20_000, lease: 10_000 };

/** Connects, and brings the database up to date. One that it refuses is left untouched. */
export async function connectPostgres(
  url: string,
  use: Use,
  timing = STANDARD_TIMING,
  onMigrating?: () => void,
): Promise<SqlDatabase> {
  // A migration or a transfer takes as long as the data is large.
  const patient = { ...timing, statement: 0 };
  const setup = openPool(url, patient);
  try {
    await migrate(setup, use, onMigrating);
    if (use === "serve") await forgetCrashedHolders(setup);
  } finally {
    await setup.destroy();
  }

  const db = openPool(url, use === "serve" ? timing : patient);
  const leases = new Leases(db, timing.lease);
  const close = () => leases.close().then(() => db.destroy());

  return {
    db,
    locks: leases,
    locksRows: true,
    isTransient,
    beforeDelete,
    excludeWriters,
    advanceSequence,
    close,
  };
}

function openPool(url: string, timeouts: Timeouts): Db {
  const dialect = {
    createDriver: () => new PoolDriver(url, timeouts),
    createAdapter: () => new PostgresAdapter(),
    createQueryCompiler: () => new PostgresQueryCompiler(),
    createIntrospector: (db: Kysely<unknown>) => new PostgresIntrospector(db),
  };
  return new Kysely<Tables>({ dialect }).withSchema(SCHEMA);
}

/** Two children deleted side by side would each see the other, and leave their parent unerased. */
async function beforeDelete({ db, tenant }: Scope): Promise<void> {
  await sql`select pg_advisory_xact_lock(${LOCK_SPACE}, hashtext(${tenant}))`.execute(db);
}

async function excludeWriters(db: Db): Promise<void> {
  const tables = DATA_TABLES.map((table) => sql.id(SCHEMA, table));
  await sql`lock table ${sql.join(tables)} in exclusive mode`.execute(db);
}

async function advanceSequence(db: Db, table: DataTable, past: number): Promise<void> {
  const sequence = sql`pg_get_serial_sequence(${`${SCHEMA}.${table}`}, 'seq')`;
  await sql`select setval(${sequence}, greatest(${past}, nextval(${sequence})))`.execute(db);
  // The table has just been filled, and the planner still takes it for an empty one.
  await sql`analyze ${sql.id(SCHEMA, table)}`.execute(db);
}
