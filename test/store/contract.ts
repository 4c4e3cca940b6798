import { describe, onTestFinished } from "vitest";
import { cacheContract } from "./contract/cache.ts";
import { conversationContract } from "./contract/conversations.ts";
import { deletionContract } from "./contract/deletion.ts";
import { expiryContract } from "./contract/expiry.ts";
import { healthContract } from "./contract/health.ts";
import { itemContract } from "./contract/items.ts";
import { memoryContract } from "./contract/memory.ts";
import { repeatContract } from "./contract/repeats.ts";
import { responseContract } from "./contract/responses.ts";
import { runContract, sharedRunContract } from "./contract/runs.ts";
import { tenantContract } from "./contract/tenants.ts";
import { AMPLE_ROOM } from "./turns.ts";

/** What every `Store` has to do. `openEmpty` gives a store that holds nothing. */
export function describeStoreContract(name, openEmpty) {
  async function open() {
    const store = await openEmpty();
    store.cacheHistories(AMPLE_ROOM);
    onTestFinished(() => store.close());
    return store;
  }
  const openTenant = async () => (await open()).forTenant("team");

  describe(`the store on ${name}`, () => {
    describe("responses", () => responseContract(openTenant));
    describe("conversations", () => conversationContract(openTenant));
    describe("items", () => itemContract(openTenant));
    describe("deletion", () => deletionContract(openTenant));
    describe("background runs", () => runContract(openTenant));
    describe("the runs of several tenants", () => sharedRunContract(open));
    describe("tenants", () => tenantContract(open));
    describe("repeated requests", () => repeatContract(open));
    describe("the cache of histories", () => cacheContract(open));
    describe("memory", () => memoryContract(open));
    describe("expiry", () => expiryContract(open));
    describe("health", () => healthContract(open));
  });
}
