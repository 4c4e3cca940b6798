// The second tenant, its engine and the health probe. They have a process of their own, so that their
// waits do not include the pauses of the process that makes the load.

import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { Agent, createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";

const INTERVAL_MS = 50;
const PATIENCE_MS = 90_000;

const REPLY = [
  { choices: [{ index: 0, delta: { content: "Served." } }] },
  { choices: [{ index: 0, delta: {}, finish_reason: "stop" }] },
].map((frame) => `data: ${JSON.stringify(frame)}\n\n`);

const messages = [{ role: "user", content: "Hi" }];
const TURNS = [
  ["responses", { input: "Hi" }],
  ["messages", { messages, max_tokens: 16 }],
  ["chat/completions", { messages, stream: true }],
];

function fetchText(url, options, body) {
  return new Promise((resolve, reject) => {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    request(url, { ...options, signal }, (reply) => {
      text(reply).then((said) => resolve({ status: reply.statusCode, said }), reject);
    })
      .on("error", reject)
      .end(body);
  });
}

/** Watches one life of the router until the returned function is called, which gives the findings. */
function watch({ origin, pid, headers }) {
  const agent = new Agent({ keepAlive: true });
  const peaks = {};
  const failures = [];
  let isWatching = true;
  let turns = 0;

  const note = (name, value) => {
    peaks[name] = Math.max(peaks[name] ?? 0, Math.round(value));
  };

  async function time(name, ask, expected) {
    const start = performance.now();
    const { status, said } = await ask().catch(({ message }) => ({ said: message }));
    note(name, performance.now() - start);
    if (status !== 200 || !said.includes(expected)) failures.push({ name, status, said });
  }

  function takeTurn() {
    const [path, fields] = TURNS[turns++ % TURNS.length];
    const options = { method: "POST", agent, headers };
    const body = JSON.stringify({ model: "tiny", ...fields });
    return time("second ms", () => fetchText(`${origin}/v1/${path}`, options, body), "Served.");
  }

  const probe = () => time("health ms", () => fetchText(`${origin}/health`, { agent: false }), "");

  function sample() {
    try {
      const status = readFileSync(`/proc/${pid}/status`, "utf8");
      note("RSS MB", Number(/VmRSS:\s+(\d+)/.exec(status)[1]) / 1024);
      note("descriptors", readdirSync(`/proc/${pid}/fd`).length);
    } catch {
      // The router has died, which the harness hears of by itself.
    }
  }

  const loops = [takeTurn, probe, sample].map(async (step) => {
    do {
      await step();
      await pause(INTERVAL_MS);
    } while (isWatching);
  });

  return async () => {
    isWatching = false;
    await Promise.all(loops);
    agent.destroy();
    return { peaks, failures, turns };
  };
}

const engine = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
  incoming.resume();
  if (incoming.method !== "POST") return response.end('{"data":[]}');
  response.writeHead(200, { "content-type": "text/event-stream" });
  return response.end(`${REPLY.join("")}data: [DONE]\n\n`);
});
await once(engine.listen(0, "127.0.0.1"), "listening");

let stop;
process.on("disconnect", () => process.exit());
process.on("message", async (target) => {
  if (target.origin) stop = watch(target);
  else process.send(await stop());
});
process.send(`http://127.0.0.1:${engine.address().port}`);
