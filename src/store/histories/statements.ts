import { type Expression, sql } from "kysely";
import type { ResponseStatus } from "../../protocol/response.ts";
import type { ItemQuery } from "../items/items.ts";
import { IS_SMALL, type ListedItem, listedColumns, selectSizes } from "../items/listed-items.ts";
import { IS_COMPACTION, NAMED_AS_COMPACTION } from "../items/totals.ts";
import { type Bind, precompiled } from "../sql/precompiled.ts";
import type { Db, Scope } from "../sql/tables.ts";
import type { HistoryKind, HistoryVersion } from "./history-cache.ts";

/** What a history belongs to: the last response of a chain, or a conversation. */
interface HistoryOwner {
  tenant: string;
  id: string;
}

/**
 * A small history has a row for each item, and every row repeats the owner's columns. Any other has
 * one row, whose `seq` is null. Its `sizes` lists the items, since 50,000 rows would block for long.
 */
type HistoryRow = HistoryVersion &
  (ListedItem | { seq: null }) & { status: ResponseStatus | null; sizes: string | null };

export function listedIn(rows: HistoryRow[]): ListedItem[] {
  const sizes = rows[0]?.sizes;
  if (!sizes) return rows.filter((row) => row.seq !== null);

  const triples: [number, number, number][] = JSON.parse(`[${sizes}]`);
  return triples
    .map(([seq, bytes, native_bytes]) => ({ seq, bytes, native_bytes, body: null, native: null }))
    .sort((one, other) => one.seq - other.seq);
}

interface HistoryStatements {
  /** Reads the version of a history that is cached. It gives no row unless the owner is visible. */
  readVersion(
    scope: Scope,
    owner: HistoryOwner & Pick<HistoryVersion, "conversation">,
  ): Promise<Omit<HistoryVersion, "conversation">[]>;
  /** Lists a history's items, with its version. It gives no row unless the owner is visible. */
  list(scope: Scope, owner: HistoryOwner): Promise<HistoryRow[]>;
}

export const STATEMENTS: Record<HistoryKind, HistoryStatements> = {
  chain: {
    readVersion: versionOf("responses"),
    list: precompiled((db, bind: Bind<HistoryOwner>) => {
      const owner = selectOwner(db, bind, "responses").select(["seq", "status"]);
      // A chain that starts in a conversation changes when that loses one of these items.
      const conversation = sql<number>`(select max(conversation) from members)`;
      return listHistory(db, owner, selectChain(db, bind), conversation);
    }),
  },
  conversation: {
    readVersion: versionOf("conversations"),
    list: precompiled((db, bind: Bind<HistoryOwner>) => {
      const owner = selectOwner(db, bind, "conversations").select(["seq", sql`null`.as("status")]);
      const items = selectOwn(db, bind).where("conversation", "=", OWNER);
      return listHistory(db, owner, items, OWNER);
    }),
  },
};

function selectOwner(db: Db, bind: Bind<HistoryOwner>, table: "responses" | "conversations") {
  const [id, tenant] = [bind((owner) => owner.id), bind((owner) => owner.tenant)];
  return db
    .selectFrom(table)
    .where("id", "=", id)
    .where("tenant", "=", tenant)
    .where("deleted", "=", 0);
}

function selectOwn(db: Db, bind: Bind<HistoryOwner>): ItemQuery {
  const tenant = bind((owner) => owner.tenant);
  return db.selectFrom("items").where("tenant", "=", tenant);
}

function versionOf(table: "responses" | "conversations"): HistoryStatements["readVersion"] {
  return precompiled((db, bind: Bind<HistoryOwner & Pick<HistoryVersion, "conversation">>) => {
    const conversation = bind((owner) => owner.conversation ?? 0);
    return selectOwner(db, bind, table).select([
      selectRevision(db, conversation).as("revision"),
      selectImports(db).as("imports"),
    ]);
  });
}

function selectRevision(db: Db, conversation: Expression<number>) {
  return db.selectFrom("conversations").select("revision").where("seq", "=", conversation);
}

function selectImports(db: Db) {
  return db.selectFrom("imports").select(({ fn }) => fn.max<number | null>("seq").as("imports"));
}

const OWNER = sql<number>`(select seq from owner)`;

/**
 * This only bounds what is read, by skipping rows that a compaction has certainly replaced. The
 * bound may be too low, but is never too high. `turn/history/compaction.ts` decides which of the
 * loaded items count.
 */
function listHistory(
  db: Db,
  owner: Expression<unknown>,
  items: ItemQuery,
  conversation: Expression<number>,
) {
  const members = selectSizes(items).select([
    "role",
    "conversation",
    sql`(${NAMED_AS_COMPACTION})`.as("named"),
  ]);
  // A client puts the messages that it wants kept before the compaction item, so the history starts
  // at the model's last output up to that item.
  const compaction = db
    .selectFrom("items")
    .select("seq")
    .where("seq", "=", sql<number>`(select max(seq) from members where named)`)
    .where(IS_COMPACTION);
  const start = sql`(
    select max(case when role = 'output' and seq <= ${compaction} then seq end) from members)`;

  const statement = sql<HistoryRow>`with
    owner as materialized ${owner},
    members as materialized ${members},
    listed as materialized (
      select seq, bytes, native_bytes from members where seq >= coalesce(${start}, 0)
    )
    select owner.status, ${conversation} as conversation,
      ${selectRevision(db, conversation)} as revision, ${selectImports(db)} as imports,
      case when not ${IS_SMALL} then (
        select string_agg('[' || seq || ',' || bytes || ',' || native_bytes || ']', ',') from listed
      ) end as sizes,
      ${listedColumns(db)}
    from owner left join listed on ${IS_SMALL} order by listed.seq`;
  return { compile: () => statement.compile(db) };
}

/**
 * Selects the items of a chain of responses. The chain follows `parent` links and then `base`
 * links, and a base contributes only its input.
 */
function selectChain(db: Db, bind: Bind<HistoryOwner>): ItemQuery {
  const columns = ["r.seq", "r.parent", "r.base", "r.conversation", "r.conversation_mark"] as const;
  const members = db
    .withRecursive("chain", (inner) =>
      inner
        .selectFrom("responses as r")
        .select(columns)
        .select(sql<number | null>`cast(null as bigint)`.as("as_base"))
        .where("r.seq", "=", OWNER)
        .unionAll(
          inner
            .selectFrom("chain")
            .innerJoin("responses as r", (join) =>
              join.on("r.seq", "=", sql<number>`coalesce(chain.parent, chain.base)`),
            )
            .select(columns)
            .select("chain.base as as_base"),
        ),
    )
    .selectFrom("chain")
    .crossJoin("items")
    .select("items.seq")
    .whereRef("items.response", "=", "chain.seq")
    .where((row) => row("chain.as_base", "is", null).or("items.role", "=", "input"))
    .unionAll(({ selectFrom }) => {
      // A chain may start inside a conversation, and then includes the items that the conversation
      // held at the time. This is a separate query because, in a join, the planner would expect a
      // conversation's items for every link.
      const start = selectFrom("chain").where("chain.conversation", "is not", null);
      return selectFrom("items")
        .select("items.seq")
        .where("items.conversation", "=", start.select("chain.conversation"))
        .where("items.seq", "<=", start.select("chain.conversation_mark"));
    });
  return selectOwn(db, bind).where("seq", "in", members);
}
