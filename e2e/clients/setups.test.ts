import { join } from "node:path";
import { expect, it } from "vitest";
import { PROJECT } from "../../test/support/project.ts";
import { runIsolated } from "../support/run-isolated.ts";
import { ANSWER } from "../support/scripted-model/chatml-weather.ts";
import { describeOnLlama, NO_TELEMETRY } from "./on-llama.ts";
import { pointedAt, setupsIn } from "./setups.ts";

describeOnLlama("the manual's set-ups", (connect) => {
  const setups = setupsIn("js").map((code) => [code.match(/from "(.*)"/)[1], code]);

  it.each(setups)("get an answer with %s", async (_, code) => {
    const script = pointedAt((await connect()).baseURL, code);
    const args = ["--input-type=module", "--eval", script];
    const { stdout, stderr } = await runIsolated([process.execPath, ...args], {
      env: NO_TELEMETRY,
      cwd: join(PROJECT, "e2e"),
    });
    expect(stdout.trim(), stderr).toBe(ANSWER);
  });
});
