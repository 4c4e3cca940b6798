import { describe, expect, it, vi } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { callReply, fragment, say, textReply } from "../support/chat-frames.ts";
import { held, status, toSse } from "../support/engine.ts";
import { inTurn, metricOf, startFleet, startWorkers } from "../support/fleet.ts";
import { callsOf, output, signaturesOf, textOf, typesOf, WEATHER } from "../support/items.ts";

const upstream = { policy: "round_robin" };
const fails = (code, headers) => status(code, { error: { message: `Trouble ${code}` } }, headers);
const diesAfter = (frames) => (response) => {
  response.writeHead(200).write(toSse(frames) || ": hello\n\n", () => response.destroy());
};
const countsOf = (workers) => workers.map(({ posts }) => posts.length);
const stateOf = (callsign, { url }, state) =>
  metricOf(callsign, "callsign_worker_state", `${url}/`, `state="${state}"`);

describe("a request whose worker", () => {
  it.each([
    ["answers 500", fails(500)],
    ["answers 503", fails(503)],
    ["answers 429", fails(429, { "retry-after": "60" })],
    ["does not take our key", fails(401)],
    ["lacks the route", fails(404)],
    ["lacks the model", status(404, { error: { message: "No such model." } })],
    ["hangs up", (response) => response.destroy()],
    ["dies after its status", diesAfter([])],
    ["reports an error in its stream", [{ error: { message: "Out of memory" } }]],
    ["says nothing in time", () => {}],
  ])("%s is served by another, in one sound stream", async (_, answer) => {
    const { callsign, workers } = await startFleet(2, {
      upstream: { ...upstream, timeouts: { first_byte: 0.5 } },
    });
    workers[0].answer = answer;

    expect(textOf((await callsign.stream({ input: "Hi" })).response)).toBe("b");
    expect(countsOf(workers)).toEqual([1, 1]);
    expect(await metricOf(callsign, "callsign_worker_failures_total", workers[0].url)).toBe(1);
  });

  it("is dead finds the one that lives, however few retries it has", async () => {
    const { callsign, workers } = await startFleet(8, { failover: { retries: 0 } });
    await callsign.create({ input: "Warm" });
    for (const worker of workers.slice(1)) worker.kill();

    const replies = await Promise.all([..."123456"].map((input) => callsign.create({ input })));
    expect(replies.map((reply) => textOf(reply))).toEqual([..."aaaaaa"]);
  });

  it("dies after its status, like all but one, finds that one", async () => {
    const { callsign, workers } = await startFleet(5, { failover: { retries: 0 } });
    for (const worker of workers.slice(1)) worker.answer = diesAfter([]);
    for (const input of "123456") expect(textOf(await callsign.create({ input }))).toBe("a");
  });

  it.each(["a sibling", "a fallback"])(
    "has frozen goes to %s once the checks show that",
    async (other) => {
      const [frozen, well] = await startWorkers("frozen", "well");
      const models = ["test-model"];
      const upstreams =
        other === "a sibling"
          ? [{ urls: [frozen.url, well.url], ...upstream }]
          : [frozen, well].map(({ name, url }) => ({ name, urls: [url], models }));
      const settings = {
        upstreams,
        failover: { health_interval: 0.05 },
        timeouts: { connect: 0.25 },
      };
      const callsign = await startCallsign(settings);
      frozen.answer = () => {
        frozen.isFrozen = true;
      };

      expect(textOf((await callsign.stream({ input: "Hi" })).response)).toBe("well");
      await callsign.reload(settings);
      expect(textOf(await callsign.create({ input: "Hi" }))).toBe("well");
      expect(frozen.posts).toHaveLength(1);
    },
  );

  it("dies in the middle of a call is served again, if its client has seen none of that", async () => {
    const { callsign, workers } = await startFleet(2, { upstream });
    workers[0].answer = diesAfter([
      say("Wait"),
      fragment({ index: 0, id: "x", name: "get_weather", args: '{"ci' }),
    ]);
    workers[1].answer = callReply("Oslo");

    const response = await callsign.create({ input: "Hi", tools: [WEATHER] });
    expect([typesOf(response.output), signaturesOf(response)]).toEqual([
      ["function_call"],
      ['get_weather({"city":"Oslo"})'],
    ]);
  });

  it("dies after its client has seen output fails, and is not sent again", async () => {
    const { callsign, workers } = await startFleet(2, { upstream });
    workers[0].answer = diesAfter([say("Half")]);

    const { response } = await callsign.stream({ input: "Hi" });
    expect([response.status, textOf(response), countsOf(workers)]).toEqual([
      "failed",
      "Half",
      [1, 0],
    ]);
  });

  it("refuses it is not sent again", async () => {
    const { callsign, workers } = await startFleet(2, { upstream });
    workers[0].answer = fails(400);
    expect([(await callsign.attempt({ input: "Hi" })).status, countsOf(workers)]).toEqual([
      400,
      [1, 0],
    ]);
  });
});

describe("retries", () => {
  it.each([1, 2, 5])("end at their number, with %i workers", async (count) => {
    const { callsign, workers } = await startFleet(count);
    for (const worker of workers) worker.answer = fails(500);

    const { status, error } = await callsign.attempt({ input: "Hi", stream: true });
    expect([status, error.message]).toEqual([502, expect.stringContaining("Trouble 500")]);
    expect(workers.flatMap(({ posts }) => posts)).toHaveLength(3);
    expect(await metricOf(callsign, "callsign_responses_total", "fleet", "failed")).toBe(1);
    expect(callsign.logs.at(-1)).toMatchObject({
      tenant: "default",
      model: "test-model",
      upstream: "fleet",
    });
  });

  it("wait for as long as Retry-After says", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1);
    worker.answer = inTurn(fails(429, { "retry-after": "1" }), textReply());

    await callsign.create({ input: "Hi" });
    expect(worker.posts[1].at - worker.posts[0].at).toBeGreaterThanOrEqual(1000);
  });

  it.each(["60", new Date(Date.now() + 3_600_000).toUTCString()])(
    "leave a long Retry-After to the client (%#)",
    async (after) => {
      const { callsign, workers } = await startFleet(1);
      workers[0].answer = fails(429, { "retry-after": after });

      const { status, headers } = await callsign.attempt({ input: "Hi", stream: true });
      expect([status, headers.get("retry-after"), countsOf(workers)]).toEqual([429, after, [1]]);
    },
  );

  it("do not go back to a worker that let a time-out pass", async () => {
    const { callsign, workers } = await startFleet(1, { timeouts: { first_byte: 0.1 } });
    workers[0].answer = () => {};
    expect([(await callsign.attempt({ input: "Hi" })).status, countsOf(workers)]).toEqual([
      504,
      [1],
    ]);
  });

  it("end when the client leaves", async () => {
    const { callsign, workers } = await startFleet(1);
    workers[0].answer = fails(503, { "retry-after": "4" });
    const leaving = new AbortController();
    const asked = callsign.request("POST", "/v1/responses", { model: "m", input: "Hi" }, leaving);
    await vi.waitFor(async () =>
      expect(await metricOf(callsign, "callsign_worker_failures_total")).toBe(1),
    );

    leaving.abort();
    await expect(asked).rejects.toThrow();
    await vi.waitFor(() => expect(callsign.logs.at(-1).msg).toBe("Response cancelled"));
    expect(countsOf(workers)).toEqual([1]);
  });
});

describe("a worker that keeps failing", () => {
  it("is left alone but for trials, and taken back when one succeeds", async () => {
    const failover = { breaker_failures: 2, breaker_cooldown: 2 };
    const { callsign, workers } = await startFleet(2, { upstream, failover });
    workers[0].answer = fails(500);

    for (let turn = 0; turn < 8; turn++) await callsign.create({ input: "Hi" });
    expect([workers[0].posts.length, await stateOf(callsign, workers[0], "failing")]).toEqual([
      2, 1,
    ]);

    workers[0].answer = textReply("a");
    await vi.waitFor(
      async () => expect(textOf(await callsign.create({ input: "Hi" }))).toBe("a"),
      10_000,
    );
    expect(await stateOf(callsign, workers[0], "up")).toBe(1);
  });

  it("for one tenant's prompts is not taken from the others, until it fails them too", async () => {
    const keys = ["one", "two", "three"].map((key) => ({ key, tenant: key }));
    const [local, cloud] = await startWorkers("local", "cloud");
    const upstreams = [local, cloud].map(({ name, url }) => ({
      name,
      urls: [url],
      models: ["test-model"],
    }));
    const callsign = await startCallsign({
      keys,
      upstreams,
      failover: { breaker_failures: 1, breaker_cooldown: 60 },
    });
    const ask = async (key) => textOf(await callsign.withKey(key).create({ input: "Hi" }));
    local.answer = inTurn(fails(500), textReply("local"), fails(500));

    const answerers = [];
    for (const key of ["one", "one", "two", "one", "two", "three"]) answerers.push(await ask(key));
    expect(answerers).toEqual(["cloud", "cloud", "local", "cloud", "cloud", "cloud"]);
    expect(local.posts).toHaveLength(4);
  });

  it("is still tried when there is no other", async () => {
    const { callsign, workers } = await startFleet(1, {
      failover: { breaker_failures: 1, breaker_cooldown: 60, retries: 0 },
    });
    workers[0].answer = inTurn(fails(500), textReply());
    expect((await callsign.attempt({ input: "Hi" })).status).toBe(502);
    expect((await callsign.attempt({ input: "Hi" })).status).toBe(200);
  });
});

describe("health checks", () => {
  const failover = { health_interval: 0.05 };

  it("take a worker out, and put it back, with a line in the log for each", async () => {
    const { callsign, workers } = await startFleet(2, { upstream, failover });
    workers[0].health = 503;
    await vi.waitFor(async () => expect(await stateOf(callsign, workers[0], "down")).toBe(1));
    for (let turn = 0; turn < 4; turn++) await callsign.create({ input: "Hi" });
    expect(countsOf(workers)).toEqual([0, 4]);

    workers[0].health = 200;
    await vi.waitFor(async () => expect(await stateOf(callsign, workers[0], "up")).toBe(1));
    const said = callsign.logs
      .filter(({ msg }) => msg?.startsWith("The worker"))
      .map(({ msg }) => msg.split(".")[0]);
    expect(said).toEqual(["The worker is failing", "The worker is down", "The worker is up again"]);
  });

  it("give a 503 when all are down, and none once one is back", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1, { failover });
    worker.kill();
    expect((await callsign.attempt({ input: "Hi" })).status).toBe(502);
    await vi.waitFor(async () => expect(await stateOf(callsign, worker, "down")).toBe(1));

    const { status, headers, error } = await callsign.attempt({ input: "Hi", stream: true });
    expect([status, headers.get("retry-after")]).toEqual([503, "1"]);
    expect(error.message).toContain(`unreachable at ${worker.url}`);

    await worker.revive();
    await vi.waitFor(() => callsign.create({ input: "Hi" }));
  });

  it("are not sent to a lone worker that is well", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1, { failover });
    const answer = held([say("Slow")], textReply());
    worker.answer = answer;
    setTimeout(answer.release, 200);

    await callsign.create({ input: "Hi" });
    expect(worker.gets).toEqual([]);
  });
});

describe("a model that several upstreams serve", () => {
  async function start(second = {}) {
    const workers = await startWorkers("local", "cloud", "last");
    const upstreams = workers.map(({ name, url }, place) => ({
      name,
      urls: [url],
      models: { "test-model": `${name}-model` },
      ...(place === 1 && second),
    }));
    return { workers, callsign: await startCallsign({ upstreams }) };
  }

  it("falls back on them in order, under each one's own name for it", async () => {
    const { callsign, workers } = await start();
    const answerers = [];
    for (const worker of workers) {
      answerers.push(textOf((await callsign.stream({ input: "Hi" })).response));
      worker.answer = fails(500);
    }

    expect(answerers).toEqual(["local", "cloud", "last"]);
    expect(workers[2].posts[0].body.model).toBe("last-model");
    expect(callsign.logs.at(-1)).toMatchObject({ upstream: "last", model: "test-model" });
  });

  it("falls back when the first no longer has it", async () => {
    const { callsign, workers } = await start();
    workers[0].answer = status(404, { error: { message: "The model does not exist." } });
    expect(textOf(await callsign.create({ input: "Hi" }))).toBe("cloud");
  });

  it("passes over a fallback that cannot take the request, and never blames the request", async () => {
    const { callsign, workers } = await start({ profile: "openai" });
    workers[0].answer = fails(500);
    expect(textOf(await callsign.create({ input: "Hi", top_k: 5 }))).toBe("last");

    workers[2].answer = fails(400);
    const { status, error } = await callsign.attempt({ input: "Hi", top_k: 5 });
    expect([status, error.message]).toEqual([502, expect.stringContaining("'local'")]);
  });

  it.each([true, false])(
    "replays opaque reasoning only to its issuer, with store: %s",
    async (store) => {
      const {
        callsign,
        workers: [local, cloud],
      } = await start();
      const signed = {
        choices: [
          { delta: { reasoning_details: [{ type: "reasoning.encrypted", data: "LOCAL-SECRET" }] } },
        ],
      };
      local.answer = inTurn([signed, ...callReply("Oslo")], fails(500));
      const asked = await callsign.create({ input: "Hi", tools: [WEATHER], store });

      const result = output(callsOf(asked)[0].call_id);
      const history = store
        ? { previous_response_id: asked.id, input: [result] }
        : { input: [...asked.output, result] };
      expect(textOf(await callsign.create({ ...history, tools: [WEATHER], store }))).toBe("cloud");
      expect(JSON.stringify(local.posts[1].body)).toContain("LOCAL-SECRET");
      expect(JSON.stringify(cloud.posts[0].body)).not.toMatch(/LOCAL-SECRET|native_0/);
    },
  );
});

describe("counting tokens", () => {
  it.each([
    ["fails too", status(500, "Broken.")],
    ["succeeds", status(200, { count: 7 })],
  ])(
    "does not close the breaker of a worker that cannot generate, when it %s",
    async (_, count) => {
      const failover = { breaker_failures: 1, breaker_cooldown: 600, retries: 0 };
      const { callsign, workers } = await startFleet(1, { failover });
      const isFailing = () => metricOf(callsign, "callsign_worker_state", 'state="failing"');
      workers[0].answer = status(500, "Broken.");
      await callsign.attempt({ input: "Hi" });
      expect(await isFailing()).toBe(1);

      workers[0].answer = count;
      await callsign.post("/v1/responses/input_tokens", { model: "test-model", input: "Hi" });
      expect(workers[0].posts.some(({ url }) => url === "/tokenize")).toBe(true);
      expect(await isFailing()).toBe(1);
    },
  );
});
