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

it.each(["responses", "messages", "chat"])(
  "callsign check finds no fault in the demo model, over %s",
  async (protocol) => {
    const flags = ["--model", "demo", "--protocol", protocol];
    const { code, findings, results } = await runCheck((await serve()).origin, ...flags);

    expect([code, findings]).toEqual([0, []]);
    expect(Object.values(results)).toContain("passed");
  },
);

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

  it("reports the faults of its own Messages route", async () => {
    const { code, broken, results } = await check(llama.url, "--protocol", "messages");

    // A request without messages gets a 500, in the form of OpenAI's errors.
    expect([code, broken]).toEqual([1, ["invalid-refused", "messages-error-form"]]);
    expect(results).toMatchObject({ "tool loop": "passed", "system message": "not_shown" });
  });

  it.each([
    ["responses", 9, []],
    ["messages", 8, []],
    // Callsign does not tell which engine is behind it.
    ["chat", 10, ["engine"]],
  ])(
    "reports none behind Callsign over %s, where the probes show their points",
    async (protocol, count, unshown) => {
      const callsign = await serve("--upstream", llama.url, "--profile", "llama.cpp");
      const { code, findings, results } = await check(callsign.origin, "--protocol", protocol);
      const probes = Object.keys(results);

      expect([code, findings, probes.length]).toEqual([0, [], count]);
      expect(probes.filter((name) => results[name] !== "passed")).toEqual(unshown);
    },
  );

  it("prints settings for its Chat route that load", async () => {
    const { code, configuration, findings, results } = await check(llama.url, "--protocol", "chat");

    expect([code, findings]).toEqual([0, []]);
    expect(Object.values(results)).toEqual(Array(10).fill("passed"));
    expect(load({ yaml: configuration }).upstreams).toMatchObject([
      { protocol: "chat", profileName: "llama.cpp", urls: [new URL(`${llama.url}/v1`)] },
    ]);
  });
});
