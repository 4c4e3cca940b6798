import { describe, expect, it } from "vitest";
import { runIsolated } from "../support/run-isolated.ts";
import { runProgram } from "../support/run-program.ts";
import { ANSWER } from "../support/scripted-model/chatml-weather.ts";
import { describePythonOnLlama, NO_TELEMETRY } from "./on-llama.ts";
import { pointedAt, setupsIn } from "./setups.ts";

/** Importing one of these clients takes seconds. */
const SLOW = { timeout: 120_000 };

describePythonOnLlama("Python clients", (connect, python) => {
  describe.each([
    ["openai", "with_openai.py"],
    ["the Agents SDK", "with_agents.py"],
    ["Pydantic AI", "with_pydantic_ai.py"],
    ["LangChain", "with_langchain.py"],
  ])("%s", (_, script) => {
    describe.each(["streamed", "unstreamed"])("%s", (reading) => {
      async function runScenario(scenario) {
        const router = await connect();
        const env = { OPENAI_BASE_URL: router.baseURL, OPENAI_API_KEY: "unused" };
        const args = [`e2e/clients/python/${script}`, scenario, reading];
        const run = await runProgram(python, args, { env });
        expect(run.code, run.stderr).toBe(0);

        // A client could also succeed by a retry, or by way of Chat Completions.
        const requests = router.requests();
        for (const { url, status, body } of requests) {
          const isStreamed = body.stream === true;
          expect([url, status, isStreamed]).toEqual(["/v1/responses", 200, reading === "streamed"]);
        }
        return { ...JSON.parse(run.stdout), requests };
      }

      it("runs a loop with two parallel calls", SLOW, async () => {
        const { answer, cities, requests } = await runScenario("tool_loop");
        expect(cities).toEqual(["Paris", "Tokyo"]);
        expect(answer).toBe(ANSWER);
        expect(requests).toHaveLength(2);
      });

      it("gets a structured answer", SLOW, async () => {
        const { answer, requests } = await runScenario("structured_answer");
        expect(answer).toEqual({ city: expect.any(String), sky: "clear" });
        expect(requests.at(-1).body.text.format.type).toBe("json_schema");
      });
    });
  });

  const setups = setupsIn("python").map((code) => [code.match(/from (\w+)/)[1], code]);

  it.each(setups)("get an answer with the manual's set-up for %s", SLOW, async (_, code) => {
    const script = pointedAt((await connect()).baseURL, code);
    const { stdout, stderr } = await runIsolated([python, "-c", script], {
      env: { ...NO_TELEMETRY, PYTHONUTF8: "1" },
    });
    expect(stdout.trim(), stderr).toBe(ANSWER);
  });
});
