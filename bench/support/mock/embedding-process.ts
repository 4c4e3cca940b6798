/** An embedding server whose vectors are random, and the same for the same text. It takes its port as an argument. */
import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** As many as all-MiniLM-L6-v2 has. */
const DIMENSIONS = 384;

function embed(text: string, index: number) {
  const bytes = createHash("shake128", { outputLength: DIMENSIONS }).update(text).digest();
  return { object: "embedding", index, embedding: Array.from(bytes, (byte) => (byte - 128) / 128) };
}

createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  const { input = [] } = request.method === "POST" ? await json(request) : {};
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ object: "list", data: input.map(embed) }));
}).listen({ port: Number(process.argv[2]), host: "127.0.0.1" });
