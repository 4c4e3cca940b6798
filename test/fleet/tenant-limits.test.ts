import { describe, expect, it, vi } from "vitest";
import { finish, say } from "../support/chat-frames.ts";
import { held } from "../support/engine.ts";
import { metricOf, startFleet } from "../support/fleet.ts";

const keys = [
  { key: "ops", tenant: "ops", admin: true },
  { key: "team", tenant: "team" },
  { key: "mate", tenant: "team" },
];

async function start(settings) {
  const { callsign, workers } = await startFleet(1, { keys, ...settings });
  const queued = (count) =>
    vi.waitFor(async () =>
      expect(await metricOf(callsign, "callsign_queued_requests")).toBe(count),
    );

  /** Gives the team a running turn, which ends when the returned function is called. */
  async function occupy() {
    const [usual, answer] = [workers[0].answer, held([say("Wait")], finish())];
    workers[0].answer = answer;
    const stream = await callsign.withKey("team").open({ input: "Hold" });
    await stream.until("response.output_text.delta");
    workers[0].answer = usual;
    return answer.release;
  }
  return { callsign, worker: workers[0], team: callsign.withKey("team"), occupy, queued };
}

describe("a tenant's rate", () => {
  it("is shared by its keys and by all routes to a model, and by no other tenant", async () => {
    const { callsign, team, worker } = await start({ tenant_limits: { requests_per_minute: 2 } });
    await team.create({ input: "Hi" });
    await callsign.withKey("mate").create({ input: "Hi" });

    for (const path of ["/v1/responses", "/v1/embeddings"]) {
      const { status, headers, error } = await team.request("POST", path, {
        model: "m",
        input: "Hi",
        stream: true,
      });
      expect([status, error.code, error.type]).toEqual([
        429,
        "rate_limit_exceeded",
        "rate_limit_error",
      ]);
      expect(Number(headers.get("retry-after"))).toBeGreaterThan(20);
      expect(Number(headers.get("retry-after"))).toBeLessThanOrEqual(30);
    }
    expect(worker.posts).toHaveLength(2);
    await team.post("/v1/conversations", {});
    await callsign.create({ input: "Hi" });
    expect(await metricOf(callsign, "callsign_limited_total", "rate")).toBe(2);
  });

  it("comes back evenly, and is not spent by refusals", async () => {
    const { team } = await start({ tenants: { team: { requests_per_minute: 60 } } });
    while ((await team.attempt({ input: "Hi", store: false })).status === 200);
    await vi.waitFor(() => team.create({ input: "Hi" }), { timeout: 5000, interval: 20 });
  });
});

describe("a tenant at its concurrency", () => {
  const tenants = { team: { concurrency: 1, queue: 2 } };

  it("waits in order, up to its queue, while others are served", async () => {
    const { callsign, team, worker, occupy, queued } = await start({ tenants });
    const release = await occupy();
    const waiting = [];
    for (const input of ["First", "Second"]) await queued(waiting.push(team.create({ input })));

    const { status, headers, error } = await team.attempt({ input: "Third" });
    expect([status, headers.get("retry-after")]).toEqual([429, "1"]);
    expect(error.message).toContain("1 requests running and 2 waiting");
    await callsign.create({ input: "Other" });

    release();
    await Promise.all(waiting);
    expect(worker.posts.map(({ body }) => body.messages[0].content)).toEqual([
      "Hold",
      "Other",
      "First",
      "Second",
    ]);
  });

  it("is held to a limit that a reload has lowered, though its queue is not empty", async () => {
    const { callsign, team, worker, occupy, queued } = await start({
      tenants: { team: { concurrency: 2 } },
    });
    const releases = [await occupy(), await occupy()];
    await callsign.reload({ keys, tenants, upstreams: [{ urls: [worker.url] }] });
    const waiting = team.create({ input: "Hi" });
    await queued(1);

    releases[0]();
    await vi.waitFor(() => expect(callsign.logs.at(-1).msg).toBe("Response completed"));
    await queued(1);
    releases[1]();
    expect((await waiting).status).toBe("completed");
  });

  it("is refused once it has waited too long", async () => {
    const { team, occupy } = await start({ tenants, tenant_limits: { queue_wait: 0.05 } });
    await occupy();
    expect((await team.attempt({ input: "Hi", stream: true })).status).toBe(429);
  });

  it("loses no room to a request that leaves the queue, is refused or fails", async () => {
    const { team, worker, occupy, queued } = await start({ tenants });
    const release = await occupy();
    const leaving = new AbortController();
    const left = team.request("POST", "/v1/responses", { model: "m", input: "Left" }, leaving);
    await queued(1);
    leaving.abort();
    await expect(left).rejects.toThrow();
    await queued(0);
    release();

    expect((await team.attempt({ input: "Hi", previous_response_id: "resp_none" })).status).toBe(
      400,
    );
    await team.create({ input: "Hi" });
    expect(worker.posts).toHaveLength(2);
  });

  it("is told when the server stops while it waits", async () => {
    const { callsign, team, occupy, queued } = await start({ tenants });
    await occupy();
    const waiting = team.attempt({ input: "Hi" });
    await queued(1);

    await callsign.stop();
    expect((await waiting).status).toBe(503);
  });
});
