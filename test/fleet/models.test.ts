import { describe, expect, it, vi } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { startWorker, startWorkers, urlsOf } from "../support/fleet.ts";
import { textOf } from "../support/items.ts";

const failover = { health_interval: 0.05 };
const answerer = async (callsign, model) => textOf(await callsign.create({ model, input: "Hi" }));

describe("a model's name", () => {
  it("leads to the workers that list it, and to all when none does", async () => {
    const workers = [
      await startWorker("a", { models: ["small"] }),
      await startWorker("b", { models: ["large"] }),
    ];
    const callsign = await startCallsign({
      upstreams: [{ urls: urlsOf(workers), policy: "round_robin" }],
    });

    const names = ["large", "large", "small", "small", "other", "other"];
    const answerers = [];
    for (const name of names) answerers.push(await answerer(callsign, name));
    expect(answerers).toEqual(["b", "b", "a", "a", "a", "b"]);
    expect((await callsign.get("/v1/models")).data.map(({ id }) => id)).toEqual(["small", "large"]);
  });

  it("leads through an alias to the workers that list the upstream's own name", async () => {
    const workers = [
      await startWorker("a", { models: ["small"] }),
      await startWorker("b", { models: ["large"] }),
    ];
    const callsign = await startCallsign({
      upstreams: [{ urls: urlsOf(workers), models: { smart: "large" } }],
    });

    expect(await answerer(callsign, "smart")).toBe("b");
    expect(workers[1].posts[0].body.model).toBe("large");
  });

  it("follows a worker that changes its model", async () => {
    const workers = [
      await startWorker("a", { models: ["one"] }),
      await startWorker("b", { models: ["two"] }),
    ];
    const callsign = await startCallsign({ failover, upstreams: [{ urls: urlsOf(workers) }] });
    expect(await answerer(callsign, "two")).toBe("b");

    [workers[0].models, workers[1].models] = [["two"], ["three"]];
    await vi.waitFor(async () => expect(await answerer(callsign, "two")).toBe("a"));
  });

  describe("among several upstreams that were given no models", () => {
    async function start() {
      const [a, b] = await startWorkers("a", "b");
      [a.models, b.models] = [
        ["small", "both"],
        ["large", "both"],
      ];
      const upstreams = [a, b].map(({ name, url }) => ({ name, urls: [url] }));
      return { a, b, upstreams, callsign: await startCallsign({ upstreams }) };
    }

    it("leads to the first that lists it, and then to the next", async () => {
      const { a, callsign } = await start();
      expect([await answerer(callsign, "large"), await answerer(callsign, "both")]).toEqual([
        "b",
        "a",
      ]);

      a.kill();
      expect(await answerer(callsign, "both")).toBe("b");
      expect((await callsign.get("/v1/models")).data).toMatchObject([
        { id: "large" },
        { id: "both" },
      ]);
    });

    it("is unknown until one lists it", async () => {
      const { b, callsign } = await start();
      const { status, error } = await callsign.attempt({ model: "new", input: "Hi" });
      expect([status, error.message]).toEqual([
        404,
        expect.stringContaining("'small', 'both', 'large'"),
      ]);

      b.models = ["new"];
      await vi.waitFor(() => answerer(callsign, "new"), { timeout: 5000, interval: 200 });
    });

    it("is not called unknown while one of them has never answered", async () => {
      const { a, upstreams } = await start();
      a.kill();
      const callsign = await startCallsign({ upstreams });
      const { status, error } = await callsign.attempt({ model: "small", input: "Hi" });
      expect([status, error.message]).toEqual([
        503,
        expect.stringContaining("upstream 'a' has not listed"),
      ]);
    });
  });
});
