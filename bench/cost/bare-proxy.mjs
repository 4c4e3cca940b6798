/** The least that a gateway on Callsign's libraries does. It takes its port and the engine's origin. */
import Fastify from "fastify";
import { Agent } from "undici";

const [port, origin] = process.argv.slice(2);
const agent = new Agent();

await Fastify()
  .post("/v1/responses", async ({ body }) => {
    const request = { origin, path: "/v1/chat/completions", method: "POST" };
    const reply = await agent.request({ body: JSON.stringify(body), ...request });
    return reply.body.json();
  })
  .listen({ host: "127.0.0.1", port: Number(port) });
