import { expect, it } from "vitest";
import { finish, say } from "../test/support/chat-frames.ts";
import { clientFor } from "../test/support/client.ts";
import { held, startEngine } from "../test/support/engine.ts";
import { describeWithPostgres } from "../test/support/postgres.ts";
import { serve } from "./support/built-command.ts";
import { describeWith } from "./support/programs.ts";

const REQUEST = { model: "any", input: "Weather?", background: true };
const DELTA = "response.output_text.delta";
const halfway = () => held([say("Sun")], [say("ny."), ...finish()]);

async function startReplicas(server, ...answers) {
  const engine = await startEngine(...answers);
  const flags = ["--upstream", engine.url, "--db", await server.freshDatabase()];
  const [first, second] = await Promise.all([serve(...flags), serve(...flags)]);
  return { engine, first, second };
}

/** Starts a background stream, and hangs up at its first text. */
async function readUntilText(responses) {
  const events = [];
  for await (const event of await responses.create({ ...REQUEST, stream: true })) {
    events.push(event);
    if (event.type === DELTA) break;
  }
  return { events, id: events[0].response.id };
}

/** The whole stream, which the checker has passed. The checking proxy takes no part of one. */
const replay = ({ origin }, id) =>
  clientFor(origin).request("GET", `/v1/responses/${id}?stream=true`);

async function connect(name, { origin }) {
  const { default: OpenAI } = await import(name);
  return new OpenAI({ baseURL: `${origin}/v1`, apiKey: "unused", maxRetries: 0 }).responses;
}

describeWithPostgres("background responses on two replicas", (server) => {
  describeWith(["clients"], "with the openai package", () => {
    it.each(["openai-6", "openai-7"])("%s resumes one and cancels another", async (name) => {
      const answer = halfway();
      const { engine, first, second } = await startReplicas(server, answer, halfway());
      const [here, there] = [await connect(name, first), await connect(name, second)];

      const { events, id } = await readUntilText(here);
      const starting_after = events.at(-1).sequence_number;
      const resumed = await there.retrieve(id, { stream: true, starting_after });
      const helper = there.stream({ response_id: id, starting_after });
      answer.release();
      for await (const event of resumed) events.push(event);
      expect(events).toEqual((await replay(first, id)).events);
      expect((await helper.finalResponse()).output[0].content[0].text).toBe("Sunny.");

      const other = await readUntilText(here);
      const following = here.stream({ response_id: other.id });
      const outcome = following.finalResponse().catch((error) => error);
      await following.emitted(DELTA);
      expect((await there.cancel(other.id)).status).toBe("cancelled");
      expect(await outcome).toMatchObject({ code: "response_cancelled" });
      expect(await here.retrieve(other.id)).toMatchObject({
        status: "cancelled",
        output_text: "Sun",
      });
      expect((await replay(first, other.id)).response.status).toBe("cancelled");
      await engine.requests[1].closed;
    });

    it("a run whose process is killed becomes failed", async () => {
      const { first, second } = await startReplicas(server, halfway());
      const { events: seen, id } = await readUntilText(await connect("openai-7", first));
      await first.stop("SIGKILL");

      const { events, response } = await replay(second, id);
      expect(events.slice(0, seen.length)).toEqual(seen);
      expect(response).toMatchObject({ status: "failed", error: { code: "server_error" } });
      expect(await clientFor(second.origin).get(`/v1/responses/${id}`)).toEqual(response);
    }, 60_000);
  });

  it("a stop waits for a run that no client is waiting for", async () => {
    const answer = halfway();
    const { first, second } = await startReplicas(server, answer);
    const { id } = await clientFor(first.origin).create(REQUEST);

    const stopped = first.stop("SIGTERM");
    await expect.poll(first.output, { timeout: 20_000 }).toContain("Stopping once");
    answer.release();
    await stopped;
    expect((await replay(second, id)).response.status).toBe("completed");
  });
});
