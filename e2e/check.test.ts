import { execFile } from "node:child_process";
import { afterAll, beforeAll, expect, it } from "vitest";
import { digest } from "../test/check/run-check.ts";
import { load } from "../test/config/load.ts";
import { COMMAND } from "../test/support/project.ts";
import { serve } from "./support/built-command.ts";
import { startLlamaServer } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";

async function runCheck(url, ...flags) {
  const args = [COMMAND, "check", url, "--json", ...flags];
  const ended = await new Promise((resolve) => {
    execFile(process.execPath, args, { env: {} }, (error, stdout) =>
      resolve({ code: error?.code ?? 0, stdout }),
    );
  });
  return digest(ended);
}

it("callsign check probes a server that has only the demo model, and finds no fault", async () => {
  const { code, findings, results } = await runCheck((await serve()).origin, "--model", "demo");

  expect([code, findings]).toEqual([0, []]);
  expect(Object.values(results)).toContain("passed");
});

describeWith(["llama-server"], "callsign check, on llama-server", (paths) => {
  let llama;
  beforeAll(async () => {
    llama = await startLlamaServer(paths["llama-server"]);
  });
  afterAll(() => llama?.stop());

  const check = (url, ...flags) => runCheck(url, "--model", llama.model, ...flags);

  it("reports the faults of its own Responses route", async () => {
    const { code, broken, results } = await check(llama.url);

    expect(code).toBe(1);
    expect(broken).toEqual(
      [
        // A reply that the token limit cut is "completed".
        "cut-reported",
        // response.created has no output, created_at or model.
        "created-first",
        "response-fields",
        // Calls have no id, and no event has an output_index or a content_index.
        "item-identified",
        "item-index",
        "item-reference",
        "part-index",
        // Reasoning is streamed into no part, and text is announced without annotations.
        "part-announced",
        "part-starts-empty",
      ].sort(),
    );
    expect(results["chained output"]).toBe("not_shown");
  });

  it("reports none behind Callsign, where every probe shows its point", async () => {
    const callsign = await serve("--upstream", llama.url, "--profile", "llama.cpp");
    const { code, findings, results } = await check(callsign.origin);

    expect([code, findings]).toEqual([0, []]);
    expect(Object.values(results)).toEqual(Array(9).fill("passed"));
  });

  it("prints settings for its Chat route that load", async () => {
    const { code, configuration, results } = await check(llama.url, "--protocol", "chat");

    expect(code).toBe(0);
    expect(Object.values(results)).toEqual(Array(10).fill("passed"));
    expect(load({ yaml: configuration }).upstreams).toMatchObject([
      { protocol: "chat", profileName: "llama.cpp", urls: [new URL(`${llama.url}/v1`)] },
    ]);
  });
});
