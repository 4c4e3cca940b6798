import { expect, it } from "vitest";
import { commit } from "../turns.ts";

export function healthContract(open) {
  it("reports each transaction's kind and duration, though it was refused", async () => {
    const store = await open();
    const team = store.forTenant("team");
    const reports = [];
    store.watch((kind, seconds) => reports.push([kind, typeof seconds]));

    await store.ping();
    const id = await commit(team, {});
    await team.deleteResponse(id);
    await expect(team.getResponse(id)).rejects.toMatchObject({ kind: "notFound" });

    expect(reports).toEqual(["read", "write", "erase", "read"].map((kind) => [kind, "number"]));
  });
}
