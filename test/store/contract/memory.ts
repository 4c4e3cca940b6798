import { expect, it } from "vitest";
import { overloaded } from "../../../src/protocol/errors.ts";
import { commit, converse, dense, message, WHOLE_PAGE } from "../turns.ts";

const LENGTH = 300_000;

/** An account with a fixed room. `whenWaiting` stands for the wait, and may make more room. */
function accountOf(room, whenWaiting = () => {}) {
  const account = {
    room,
    held: 0,
    tryReserve(bytes) {
      if (account.held + bytes > account.room) return false;
      account.held += bytes;
      return true;
    },
    async reserve(bytes) {
      if (account.tryReserve(bytes)) return;
      await whenWaiting(account);
      if (!account.tryReserve(bytes)) throw overloaded("is full");
    },
    checkHeap() {},
    release(bytes) {
      account.held -= bytes;
    },
  };
  return account;
}

const READS = Object.entries({
  "a chain": ({ store, id }) => store.loadChain(id),
  "a conversation": ({ store, conversation }) => store.loadConversation(conversation),
  "a locked conversation": async ({ store, conversation }) => {
    const lease = await store.lockConversation(conversation);
    return lease.store.loadConversation(conversation).finally(lease.release);
  },
  "a reference": ({ store }) => store.findItems(["a"]),
  "a response": ({ store, id }) => store.getResponse(id),
  "an item": ({ store, conversation }) => store.getConversationItem(conversation, "a"),
  "a page of input": ({ store, id }) => store.listInputItems(id, WHOLE_PAGE),
  "a page of items": ({ store, conversation }) =>
    store.listConversationItems(conversation, WHOLE_PAGE),
  "the console's thread": ({ inspector, id }) => inspector.showThread(id),
});

export function memoryContract(open) {
  async function fill(entry) {
    const root = await open();
    const free = root.forTenant("team");
    const conversation = await converse(free);
    const id = await commit(free, { conversation, input: [entry("q")], output: [entry("a")] });
    const under = (memory) => ({
      store: root.forTenant("team", memory),
      inspector: root.inspect("team", memory),
      conversation,
      id,
    });
    return { free, conversation, id, under };
  }

  it("counts each read, waits for room outside its transaction, and holds nothing if refused", async () => {
    const { free, conversation, under } = await fill((id) => message(id, "x".repeat(LENGTH)));

    // In the second round the histories are cached.
    for (const [name, read] of [...READS, ...READS]) {
      const full = accountOf(LENGTH - 1);
      await expect(read(under(full)), name).rejects.toMatchObject({ kind: "overloaded" });
      expect(full.held, name).toBe(0);

      const waiting = accountOf(LENGTH - 1, async (account) => {
        // SQLite has one connection for reads, so this would never end inside a transaction.
        await free.getConversation(conversation);
        account.room = 3 * LENGTH;
      });
      await read(under(waiting));
      expect(waiting.held, name).toBeGreaterThan(LENGTH);
    }
  });

  it("counts dense JSON by its values", async () => {
    const { under } = await fill((id) => dense(id, 5000));

    for (const [name, read] of READS) {
      const [small, ample] = [accountOf(100_000), accountOf(1_000_000)];
      await expect(read(under(small)), name).rejects.toMatchObject({ kind: "overloaded" });
      await read(under(ample));
      expect([small.held, ample.held > 32 * 5000], name).toEqual([0, true]);
    }
  });

  it("holds a request's history and its references to one limit", async () => {
    const { id, under } = await fill((id) => message(id, "x".repeat(1000)));

    for (const _ of ["loaded", "cached"]) {
      const { store } = under(accountOf(Number.POSITIVE_INFINITY));
      await store.loadChain(id, 3000);
      await expect(store.findItems(["a"], 3000)).rejects.toMatchObject({ kind: "limitExceeded" });
      expect((await store.findItems(["a"], 4000)).size).toBe(1);
    }
  });

  it("reads what is there after its wait for room", async () => {
    const { free, conversation, under } = await fill((id) => message(id, "x".repeat(LENGTH)));
    const account = accountOf(0, async () => {
      await free.deleteConversationItem(conversation, "q");
      account.room = 3 * LENGTH;
    });

    const loaded = await under(account).store.loadConversation(conversation);
    expect(loaded.map(({ item }) => item.id)).toEqual(["a"]);
    expect(account.held).toBeLessThan(1.1 * LENGTH);
  });
}
