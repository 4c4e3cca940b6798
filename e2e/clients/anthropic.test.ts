import { dirname, join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { PROJECT } from "../../test/support/project.ts";
import { describeWith } from "../support/programs.ts";
import { ANSWER, REASONING } from "../support/scripted-model/chatml-weather.ts";
import { runAgent } from "./coding-agents/run-agent.ts";
import { useLlama } from "./on-llama.ts";

const KEY = "dummy-key";
const READINGS = ["streamed", "unstreamed"];

// The coding agents' folder has strace, and the newer Node that the AI SDK asks for.
const PROGRAMS = ["clients", "python-clients", "coding-agents", "llama-server"];

vi.setConfig({ testTimeout: 120_000 });

describeWith(PROGRAMS, "clients of Anthropic's Messages", (paths) => {
  const connect = useLlama(paths["llama-server"]);
  const programs = [paths["coding-agents"], paths["python-clients"]].map(dirname);

  /** Runs a script in `anthropic/`. The result has what it printed, and the requests that it made. */
  async function runScenario(script, scenario, reading) {
    const router = await connect("--api-key", KEY);
    const env = { ANTHROPIC_BASE_URL: new URL(router.baseURL).origin, ANTHROPIC_API_KEY: KEY };
    const setup = { command: `${script} ${scenario}`, files: {}, env };
    const project = join(PROJECT, "e2e/clients/anthropic");

    const { code, stdout, stderr, addresses } = await runAgent(setup, reading, {
      project,
      programs,
    });
    expect(code, stderr).toBe(0);
    expect(addresses, "where the client connected").toEqual([new URL(router.baseURL).host]);
    return { outcome: JSON.parse(stdout), requests: router.requests() };
  }

  const SDKS = [
    ["Anthropic's TypeScript SDK", "node with-sdk.mjs"],
    ["Anthropic's Python SDK", "python with_sdk.py"],
  ];

  describe.each([...SDKS, ["@ai-sdk/anthropic", "node with-ai-sdk.mjs"]])("%s", (_, script) => {
    it.each(READINGS)("runs a loop with two parallel calls, %s", async (reading) => {
      const { outcome, requests } = await runScenario(script, "tool_loop", reading);

      expect(outcome.cities).toEqual(["Paris", "Tokyo"]);
      // This model thinks again unless its reasoning has come back to it.
      expect(outcome.steps).toEqual([
        { reasoning: REASONING, text: "" },
        { reasoning: "", text: ANSWER },
      ]);
      // The SDKs' tool runners first ask the server to hold the history, and go on when it declines.
      const turns = requests[0].body.thread ? requests.slice(1) : requests;
      expect(turns.map(({ status, body }) => [status, body.stream === true])).toEqual(
        Array(2).fill([200, reading === "streamed"]),
      );
    });

    it.each(READINGS)("parses a structured answer, %s", async (reading) => {
      const { outcome, requests } = await runScenario(script, "structured_answer", reading);

      expect(outcome).toEqual({ city: expect.any(String), is_sunny: expect.any(Boolean) });
      expect(requests.map(({ body }) => body.output_config.format.type)).toEqual(["json_schema"]);
    });
  });

  describe.each(SDKS)("%s", (_, script) => {
    it("lists and retrieves models, and counts the tokens that a reply then reports", async () => {
      const { outcome } = await runScenario(script, "models_and_counts", "unstreamed");

      const model = {
        id: "tiny-chatml",
        type: "model",
        display_name: "tiny-chatml",
        year: expect.any(Number),
      };
      expect(outcome.models).toEqual([model, model]);
      expect(outcome.counted).toBe(outcome.reported);
    });

    it.each(READINGS)("raises typed errors that name their cause, %s", async (reading) => {
      const { outcome } = await runScenario(script, "errors", reading);

      const error = (name, type, message) => ({
        name,
        type,
        message: expect.stringMatching(message),
      });
      expect(outcome).toMatchObject([
        error("AuthenticationError", "authentication_error", /key/),
        error("BadRequestError", "invalid_request_error", /max_tokens/),
        error(
          "BadRequestError",
          "invalid_request_error",
          /^prompt is too long: 5\d{3} tokens > 4096 maximum/,
        ),
      ]);
    });
  });
});
