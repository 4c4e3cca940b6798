import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** What an engine posts when it begins to generate. */
export interface ScriptRequest {
  /** The prompt as the model would see it, with its special tokens. */
  prompt: string;
  promptTokens: number;
  /** The limit that reached the engine's scheduler. */
  maxTokens: number;
}

export type ScriptServer = Awaited<ReturnType<typeof startScriptServer>>;

/**
 * Tells the scripted part of a real engine what its model is to write. The engine posts a
 * `ScriptRequest`, gets `{ text, tokensPerStep }`, and samples that text and then its end token.
 */
export async function startScriptServer() {
  let script = { texts: [""], tokensPerStep: 1 };
  let requests: ScriptRequest[] = [];

  const server = createServer(async (request, response) => {
    requests.push((await json(request)) as ScriptRequest);
    const { texts, tokensPerStep } = script;
    // The last text stands for all later requests, so that a retry meets the same reply.
    const text = texts.length > 1 ? texts.shift() : texts[0];
    response.end(JSON.stringify({ text, tokensPerStep }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The generations that have begun since the last call of `say`. */
    get requests() {
      return requests;
    },
    /** Sets the text of each coming reply. */
    say(texts: string | string[], { tokensPerStep = 1 } = {}) {
      script = { texts: [texts].flat(), tokensPerStep };
      requests = [];
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
