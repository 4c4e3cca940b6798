import { setTimeout as pause } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { checkSse } from "../src/check/check-sse.ts";
import { clientFor } from "../test/support/client.ts";
import { callsOf, idsOf, output, textOf, user, WEATHER } from "../test/support/items.ts";
import { describeWithPostgres } from "../test/support/postgres.ts";
import { serve } from "./support/built-command.ts";
import { startLlamaServer } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";
import { ANSWER } from "./support/scripted-model/chatml-weather.ts";

const AGENTS = 4;
const WAIT = { timeout: 90_000, interval: 100 };

/** Agents that run tool loops, each turn on the other replica, and go on through any failure. */
class Agents {
  phase = "calm";
  loops = 0;
  acknowledged = [];
  conversations = new Map();
  /** What went wrong for a client: `{ phase, kind, hadOutput }`. */
  mishaps = [];
  findings = [];
  #origins;
  #isStopping = false;
  #running;

  constructor(origins) {
    this.#origins = origins;
    this.#running = Promise.all(Array.from({ length: AGENTS }, (_, agent) => this.#work(agent)));
  }

  /** Waits until every agent could have finished two more loops. */
  progress() {
    const goal = this.loops + 2 * AGENTS;
    const done = vi.waitFor(() => expect(this.loops).toBeGreaterThanOrEqual(goal), WAIT);
    return Promise.race([done, this.#running]);
  }

  stop() {
    this.#isStopping = true;
    return this.#running;
  }

  async #work(agent) {
    const turns = { count: agent };
    for (let loop = 0; !this.#isStopping; loop++) {
      const conversation = agent % 2 === 0 ? await this.#converse(turns) : undefined;
      const after = ({ id }) => (conversation ? { conversation } : { previous_response_id: id });

      const asked = await this.#turn(turns, { conversation, input: `Weather ${agent}.${loop}?` });
      if (!asked) continue;
      const answered = await this.#turn(turns, {
        ...after(asked),
        input: [output(callsOf(asked)[0].call_id)],
      });
      if (!answered) continue;
      expect(textOf(answered)).toBe(ANSWER);
      this.loops++;
    }
  }

  async #converse(turns) {
    for (;;) {
      const reply = await this.#post(turns, "conversations", {});
      if (reply?.status === 200) {
        const { id } = JSON.parse(reply.text);
        this.conversations.set(id, []);
        return id;
      }
      await pause(100);
    }
  }

  /** Undefined when the loop cannot go on, because a turn was stored that the agent never heard of. */
  async #turn(turns, fields) {
    for (let isInDoubt = false; !this.#isStopping; await pause(100)) {
      const body = { model: "any", tools: [WEATHER], stream: true, ...fields };
      const reply = await this.#post(turns, "responses", body);
      const { kind, response, hadOutput } = this.#judge(reply);

      if (kind === "completed") {
        this.acknowledged.push(response);
        this.conversations.get(fields.conversation)?.push(...idsOf(response.output));
        return response;
      }
      if (kind === "400 null" && isInDoubt && fields.conversation) return undefined;
      isInDoubt ||= kind === "cut" || this.phase === "database";
      this.mishaps.push({ phase: this.phase, kind, hadOutput });
    }
    return undefined;
  }

  #judge(reply) {
    if (!reply) return { kind: "unreachable" };
    if (reply.status !== 200)
      return { kind: `${reply.status} ${JSON.parse(reply.text).error.code}` };

    // A replica that is killed cannot end its streams. What it sent until then must still be sound.
    const { events, findings } = checkSse(reply.text.slice(0, reply.text.lastIndexOf("\n\n") + 2));
    this.findings.push(...findings.filter(({ event }) => !reply.wasCut || event < events.length));
    const { response } = events.at(-1) ?? {};
    const hadOutput = events.some(({ type }) => type === "response.output_item.added");
    const hasEnded = response && response.status !== "in_progress";
    return { kind: hasEnded ? response.status : "cut", response, hadOutput };
  }

  async #post(turns, path, body) {
    const origin = this.#origins[turns.count++ % this.#origins.length];
    const options = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    };
    const reply = await fetch(`${origin}/v1/${path}`, options).catch(() => undefined);
    if (!reply) return undefined;

    const read = { status: reply.status, text: "", wasCut: false };
    try {
      for await (const text of reply.body.pipeThrough(new TextDecoderStream())) read.text += text;
    } catch {
      if (reply.status !== 200 || path !== "responses") return undefined;
      read.wasCut = true;
    }
    return read;
  }
}

describeWith(["llama-server"], "two replicas and three workers", (paths) => {
  describeWithPostgres("on PostgreSQL", (postgres) => {
    it("lose no acknowledged turn as a worker, a replica and the database are killed", async () => {
      const workers = await Promise.all(
        [1, 2, 3].map(() => startLlamaServer(paths["llama-server"])),
      );
      onTestFinished(() => Promise.all(workers.map((worker) => worker.stop())));
      const flags = [
        ["--db", await postgres.freshDatabase()],
        ["--failover-health-interval", "0.5"],
        ["--upstream", ...workers.map(({ url }) => url)],
      ].flat();
      const replicas = await Promise.all([serve(...flags), serve(...flags)]);
      const clients = replicas.map(({ origin }) => clientFor(origin));
      const metrics = async () =>
        (await Promise.all(clients.map(({ get }) => get("/metrics")))).join("");

      const agents = new Agents(replicas.map(({ origin }) => origin));
      onTestFinished(() => agents.stop());
      await agents.progress();

      agents.phase = "worker";
      const busy = await vi.waitFor(async () => {
        const [, url] = /^callsign_worker_load.*worker="(.*)\/v1"\} [1-9]/m.exec(await metrics());
        return workers.find((worker) => worker.url === url);
      }, WAIT);
      await busy.kill();
      await agents.progress();
      await busy.start();
      await vi.waitFor(
        async () => expect((await metrics()).match(/state="up"\} 1/g)).toHaveLength(6),
        WAIT,
      );

      agents.phase = "replica";
      await replicas[0].stop("SIGKILL");
      await agents.progress();
      await replicas[0].restart();
      await agents.progress();

      agents.phase = "database";
      await postgres.kill();
      const refused = () => agents.mishaps.filter(({ phase }) => phase === "database").length;
      await vi.waitFor(() => expect(refused()).toBeGreaterThan(0), WAIT);
      for (const { request } of clients) {
        expect((await request("GET", "/readiness")).body).toMatchObject({ database: false });
        expect((await request("POST", "/v1/conversations", {})).status).toBe(503);
      }
      await postgres.start();
      await agents.progress();
      await agents.stop();

      expect(agents.findings).toEqual([]);
      const EXPECTED = {
        calm: () => false,
        worker: ({ kind, hadOutput }) => kind === "failed" && hadOutput,
        replica: ({ kind }) => /^(cut|unreachable|400 conversation_locked)$/.test(kind),
        database: ({ kind }) => /^(failed|503 server_error|400 conversation_locked)$/.test(kind),
      };
      expect(agents.mishaps.filter((mishap) => !EXPECTED[mishap.phase](mishap))).toEqual([]);

      for (const response of agents.acknowledged) {
        for (const { get } of clients)
          expect(await get(`/v1/responses/${response.id}`)).toEqual(response);
      }
      for (const [id, itemIds] of agents.conversations) {
        const path = `/v1/conversations/${id}/items`;
        const listed = idsOf((await clients[0].get(`${path}?order=asc&limit=100`)).data);
        expect(listed.filter((each) => itemIds.includes(each))).toEqual(itemIds);
        await vi.waitFor(() => clients[1].post(path, { items: [user("Still there?")] }), WAIT);
      }
    }, 400_000);
  });
});
