import { gzipSync } from "node:zlib";
import { ask, askOf } from "../support/ask.ts";
import { progress } from "../support/figures.ts";
import { HEADERS } from "../support/router.ts";
import { startOnFile } from "./jobs.ts";

const MIB = 1024 * 1024;

/** A list of this element that all but fills the largest body. */
const many = (element: string) =>
  `[${`${element},`.repeat((31 * MIB) / (element.length + 1))}${element}]`;
const turn = (fields: string) => `{"model":"short",${fields}}`;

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
  "`json_parts`, with 31 MiB of `{}`": () => ({ body: turn(`"input":${many("{}")}`) }),
  "`context_items`, with 600,000 messages": () => ({
    body: turn(`"input":[${Array(600_000).fill('{"role":"user","content":"Hello there"}')}]`),
  }),
  "`append_items`, with 31 MiB of numbers": () => ({
    path: "/v1/conversations",
    body: `{"items":${many("1")}}`,
  }),
  "Metadata, with a million pairs": () => ({
    body: turn(
      `"input":"Hi","metadata":{${Array.from({ length: 1e6 }, (_, at) => `"k${at}":""`)}}`,
    ),
  }),
  "`history_bytes`": longHistory,
};

export async function measureRefusals(engine) {
  const router = await startOnFile(engine, undefined, ["--max-old-space-size=512"]);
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
    if (![400, 413].includes(reply.status))
      throw new Error(`${name}: ${error?.message ?? "taken"}`);
    rows.push([name, reply.status, performance.now() - startedAt]);
  }
  await ask(router, askOf("short", { input: "Still there?" }));
  await router.stop();
  return rows;
}
