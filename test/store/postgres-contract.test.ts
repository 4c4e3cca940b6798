import { beforeAll } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { describeWithPostgres, query } from "../support/postgres.ts";
import { describeStoreContract } from "./contract.ts";

describeWithPostgres("PostgreSQL", (server) => {
  beforeAll(async () => (await openStore(server.url())).close());

  describeStoreContract("a server", async () => {
    await query(
      server.url(),
      "truncate callsign.items, callsign.responses, callsign.conversations cascade",
    );
    return openStore(server.url());
  });
});
