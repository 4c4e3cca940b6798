import { Kysely, PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler, sql } from "kysely";
import type { DatabasePurpose, SqlDatabase } from "../database.ts";
import { DATA_TABLES, type DataTable, type Db, type Scope, type Tables } from "../tables.ts";
import { isTransient, PoolDriver, type PoolOptions, type PoolTimeouts } from "./driver.ts";
import { deleteStaleLeases, isLeaseLost, Leases } from "./leases.ts";
import { ADVISORY_LOCK_KEY, migrate, SCHEMA } from "./schema.ts";
import { postgresSearch } from "./search.ts";

interface PostgresTiming extends PoolTimeouts {
  /** How long a lease lasts after its last renewal, in milliseconds. */
  lease: number;
}

export const DEFAULT_TIMING: PostgresTiming = { connect: 5000, statement: 20_000, lease: 10_000 };

/** Connects and runs any pending migrations. A database that is refused is left untouched. */
export async function connectPostgres(
  url: string,
  purpose: DatabasePurpose,
  timing = DEFAULT_TIMING,
  onMigrating?: () => void,
): Promise<SqlDatabase> {
  // Migrations, exports and imports take longer as the data grows, so they get no time-out.
  const untimed = { ...timing, statement: 0, queuesChanges: false };
  const setup = openPool(url, untimed);
  try {
    await migrate(setup, purpose, onMigrating);
    if (purpose === "serve") await deleteStaleLeases(setup);
  } finally {
    await setup.destroy();
  }

  const db = openPool(url, purpose === "serve" ? { ...timing, queuesChanges: true } : untimed);
  const leases = new Leases(db, timing.lease);
  const close = () => leases.close().then(() => db.destroy());

  return {
    db,
    locks: leases,
    search: postgresSearch(db),
    locksRows: true,
    isTransient,
    isLockLost: isLeaseLost,
    beforeDelete,
    excludeWriters,
    advanceSequence,
    close,
  };
}

function openPool(url: string, options: PoolOptions): Db {
  const dialect = {
    createDriver: () => new PoolDriver(url, options),
    createAdapter: () => new PostgresAdapter(),
    createQueryCompiler: () => new PostgresQueryCompiler(),
    createIntrospector: (db: Kysely<unknown>) => new PostgresIntrospector(db),
  };
  return new Kysely<Tables>({ dialect }).withSchema(SCHEMA);
}

/**
 * Serializes a tenant's deletions. Two concurrent deletions of sibling responses would each still
 * see the other, and neither would erase their deleted parent.
 */
async function beforeDelete({ db, tenant }: Scope): Promise<void> {
  await sql`select pg_advisory_xact_lock(${ADVISORY_LOCK_KEY}, hashtext(${tenant}))`.execute(db);
}

async function excludeWriters(db: Db): Promise<void> {
  const tables = DATA_TABLES.map((table) => sql.id(SCHEMA, table));
  await sql`lock table ${sql.join(tables)} in exclusive mode`.execute(db);
}

async function advanceSequence(db: Db, table: DataTable, past: number): Promise<void> {
  const sequence = sql`pg_get_serial_sequence(${`${SCHEMA}.${table}`}, 'seq')`;
  await sql`select setval(${sequence}, greatest(${past}, nextval(${sequence})))`.execute(db);
  // The table has just been filled, but the planner's statistics still say that it is empty.
  await sql`analyze ${sql.id(SCHEMA, table)}`.execute(db);
}
