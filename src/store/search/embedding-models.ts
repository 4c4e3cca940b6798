import { sql } from "kysely";
import type { FileStoreParts } from "../files/file-access.ts";
import { decodeVector } from "../sql/search-dialect.ts";
import type { Db } from "../sql/tables.ts";

/**
 * How far apart two vectors of length 1 may be for one model to have given both. It is a cosine of
 * 0.98, which allows for other hardware and another quantization. Different models give about 0.
 */
const MAX_DISTANCE = 0.2;

async function findModel(db: Db, name: string, probe: Float32Array) {
  const named = await db
    .selectFrom("embedding_models")
    .selectAll()
    .where("name", "=", name)
    .orderBy("seq")
    .execute();
  const same = named.find(({ embedding }) => {
    const known = decodeVector(embedding);
    const squares = known.reduce((sum, value, at) => sum + (value - (probe[at] ?? 0)) ** 2, 0);
    return known.length === probe.length && Math.sqrt(squares) <= MAX_DISTANCE;
  });
  return { id: same?.seq, isNameKnown: named.length > 0 };
}

/** Replicas may add a model at the same moment. All then use its first row. */
async function addModel(
  { transactions, database }: FileStoreParts,
  name: string,
  probe: Float32Array,
) {
  const embedding = sql.val(database.search.encodeVector(probe));
  const { seq } = await transactions.write({
    tenant: "",
    apply: ({ db }) =>
      db
        .insertInto("embedding_models")
        .values({ name, embedding })
        .returning("seq")
        .executeTakeFirstOrThrow(),
  });
  return (await transactions.query((db) => findModel(db, name, probe))).id ?? seq;
}

export async function identifyModel(parts: FileStoreParts, name: string, probe: Float32Array) {
  const { id } = await parts.transactions.query((db) => findModel(db, name, probe));
  return id ?? addModel(parts, name, probe);
}

export async function recognizeModel(parts: FileStoreParts, name: string, probe: Float32Array) {
  const { id, isNameKnown } = await parts.transactions.query((db) => findModel(db, name, probe));
  return isNameKnown ? id : addModel(parts, name, probe);
}
