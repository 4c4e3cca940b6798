import { randomBytes } from "node:crypto";
import type { Kysely } from "kysely";
import { SEAL_KEY_BYTES } from "../turn/history/seal.ts";
import type { Tables } from "./tables.ts";

const NAME = "seal_key";

/** The database's key, made on first use. Of processes that start together, the first one wins. */
export async function loadSealKey(db: Kysely<Tables>): Promise<Buffer> {
  const select = db.selectFrom("secrets").select("value").where("name", "=", NAME);

  if (!(await select.executeTakeFirst())) {
    await db
      .insertInto("secrets")
      .values({ name: NAME, value: randomBytes(SEAL_KEY_BYTES).toString("hex") })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  return Buffer.from((await select.executeTakeFirstOrThrow()).value, "hex");
}
