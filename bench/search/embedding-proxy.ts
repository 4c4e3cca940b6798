import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * Stands before an embedding server, and asks it for each text only once. On a CPU the corpus takes
 * minutes to embed, which a second database then need not repeat. Refusals are passed on.
 */
export async function rememberEmbeddings({ url, model }) {
  const known = new Map<string, number[]>();

  async function answer(input: string[]): Promise<[status: number, body: object]> {
    for (const text of input.filter((each) => !known.has(each))) {
      const body = JSON.stringify({ model, input: [text] });
      const reply = await fetch(`${url}/v1/embeddings`, { method: "POST", body });
      if (!reply.ok) return [reply.status, await reply.json()];
      known.set(text, (await reply.json()).data[0].embedding);
    }
    return [200, { data: input.map((text, index) => ({ index, embedding: known.get(text) })) }];
  }

  const proxy = createServer(async (request, response) => {
    const [status, body] = await answer(
      request.method === "POST" ? (await json(request)).input : [],
    );
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${proxy.address().port}`, model, stop: () => proxy.close() };
}
