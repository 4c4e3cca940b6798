import { gzipSync } from "node:zlib";
import { MIB } from "../../src/protocol/limits.ts";
import { ask, askOf } from "../support/ask.ts";
import { progress } from "../support/figures.ts";
import { HEADERS } from "../support/router.ts";
import { startOnFile } from "./jobs.ts";

/** A list of this element that all but fills the largest body. */
const many = (element: string) =>
  `[${`${element},`.repeat((31 * MIB) / (element.length + 1))}${element}]`;
const turn = (fields: string) => `{"model":"short",${fields}}`;

const withPairs = (length: number) =>
  turn(`"input":"Hi","metadata":{${Array.from({ length }, (_, at) => `"k${at}":""`)}}`);

async function longHistory(router) {
  let id: string | undefined;
  for (let count = 0; count < 3; count++) {
    ({ id } = await ask(
      router,
      askOf("short", { previous_response_id: id, input: "x".repeat(22 * MIB) }),
    ));
  }
  return { body: askOf("short", { previous_response_id: id, input: "Hi" }).body };
}

const CASES = {
  "`body_bytes`": () => ({ body: turn(`"input":"${"x".repeat(40 * MIB)}"`) }),
  "`body_bytes`, as 200 MiB in gzip": () => ({
    body: gzipSync(Buffer.alloc(200 * MIB, " ")),
    headers: { "content-encoding": "gzip" },
  }),
  "`json_depth`, with 31 MiB of brackets": () => ({ body: "[".repeat(31 * MIB) }),
  "`json_values`, with 31 MiB of `{}`": () => ({ body: turn(`"input":${many("{}")}`) }),
  "`context_items`, with 100,000 messages": () => ({
    body: turn(`"input":[${Array(100_000).fill('{"role":"user","content":"Hello there"}')}]`),
  }),
  "`append_items`, with a million items": () => ({
    path: "/v1/conversations",
    body: `{"items":[${Array(1e6).fill(1)}]}`,
  }),
  "Metadata, with 40,000 pairs": () => ({ body: withPairs(40_000) }),
  "`json_fields`, with two million": () => ({ body: withPairs(1_999_000) }),
  "`history_bytes`": longHistory,
};

export async function measureRefusals(engine, { nodeFlags }) {
  const router = await startOnFile(engine, undefined, ["--max-old-space-size=512", ...nodeFlags]);
  const rows = [];

  for (const [name, make] of Object.entries(CASES)) {
    progress(`Past ${name}`);
    const { path = "/v1/responses", body, headers } = await make(router);
    const request = {
      method: "POST",
      headers: { ...HEADERS, ...headers },
      body: Buffer.from(body),
    };

    const startedAt = performance.now();
    const reply = await fetch(router.origin + path, request);
    const { error } = await reply.json();
    const limit = /\w+/.exec(name)[0].toLowerCase();
    if (!error?.message.includes(limit)) throw new Error(`${name}: ${error?.message ?? "taken"}`);
    rows.push([name, reply.status, performance.now() - startedAt]);
  }
  await ask(router, askOf("short", { input: "Still there?" }));
  await router.stop();
  return rows;
}
