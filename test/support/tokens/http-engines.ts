import { once } from "node:events";
import { startEngine, status, toSse } from "../engine.ts";
import { DIALECTS } from "./http-dialects.ts";

export async function startHttpEngine(protocol, model, generate) {
  const dialect = DIALECTS[protocol];

  function answerGet(response) {
    const { url } = response.req;
    const pages = model.isDiscreet ? {} : dialect.pages(model);
    if (url === "/health" && model.isHealthy) response.end();
    else if (url === "/health") status(503, { error: { message: "Loading" } })(response);
    else status(pages[url] ? 200 : 404, pages[url] ?? { detail: "Not Found" })(response);
  }

  const engine = await startEngine(async (response, body) => {
    if (!body) return answerGet(response);
    if (response.req.url !== dialect.path) return status(404, { detail: "Not Found" })(response);

    const generation = { ...dialect.read(body), body, headers: response.req.headers };
    const closed = once(response, "close").then(() => {
      generation.isAborted = !response.writableEnded;
    });
    const stream = { model, generation, held: [], hasStatedFinish: false };
    const end = (frames) => response.end(toSse(frames));

    await generate(generation, {
      overflow: dialect.overflow(generation, model),
      async tokens(chunk) {
        stream.hasStatedFinish = chunk.finish !== undefined;
        if (response.write(toSse(dialect.tokens(chunk, stream)))) return;
        await Promise.race([once(response, "drain"), closed]);
      },
      finish: (reason, ids) => end(dialect.finish(reason, ids, stream)),
      fail: (message) => end([{ error: { message } }]),
      hangUp: () => end([]),
      refuse(message, code) {
        const refusal = dialect.refusal(message, code, generation);
        if (refusal.frames) end(refusal.frames);
        else status(code, refusal.body)(response);
      },
    });
  });
  return { url: engine.url };
}
