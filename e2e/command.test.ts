import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { temporaryFolder } from "../test/support/callsign.ts";
import { finish, say } from "../test/support/chat-frames.ts";
import { clientFor } from "../test/support/client.ts";
import { held, startEngine } from "../test/support/engine.ts";
import { callsOf, textOf } from "../test/support/items.ts";
import { COMMAND } from "../test/support/project.ts";
import { serve } from "./support/built-command.ts";
import { runProgram } from "./support/run-program.ts";

const run = (args, cwd = temporaryFolder()) =>
  runProgram(process.execPath, [COMMAND, ...args], { cwd });

describe("callsign serve", () => {
  it("greets a newcomer with two requests that make a whole tool loop", async () => {
    const router = await serve();
    await vi.waitFor(() => expect(router.output()).toContain("RESPONSE_ID"));
    expect(router.output()).toContain(`Callsign is serving ${router.origin}/v1`);
    expect(router.output()).toContain("not a language model");

    const [ask, answer] = [...router.output().matchAll(/-d '(.*)'/g)].map((match) => match[1]);
    const client = clientFor(router.origin);
    const asked = await client.post("/v1/responses", ask);
    const answered = await client.post(
      "/v1/responses",
      answer.replace("RESPONSE_ID", asked.id).replace("CALL_ID", callsOf(asked)[0].call_id),
    );
    expect(textOf(answered)).toContain("Your tool returned: 'Sunny'");
  });

  it("logs each turn as a line of JSON with the request's id, and never the key", async () => {
    const router = await serve("--api-key", "sk-very-secret");
    const client = clientFor(router.origin, "sk-very-secret");
    const { headers, body } = await client.attempt({ model: "demo", input: "Hi" });
    await router.stop();

    const lines = router.output().split("\n");
    expect(JSON.parse(lines.find((line) => line.includes(body.id)))).toMatchObject({
      level: "info",
      request_id: headers.get("x-request-id"),
      msg: "Response completed",
    });
    expect(router.output()).not.toMatch(/sk-very-secret|Warning|Deprecat/);
  });

  it("lets a running turn end before it stops", async () => {
    const answer = held([say("Half")], [say(" and half"), ...finish()]);
    const router = await serve("--upstream", (await startEngine(answer)).url);
    const stream = await clientFor(router.origin).open({ input: "Hi" });
    await stream.until("response.output_text.delta");

    const stopped = router.stop();
    await vi.waitFor(() => expect(router.output()).toContain("Stopping"));
    answer.release();

    expect(textOf(await stream.end())).toBe("Half and half");
    expect(await stopped).toEqual({ code: 0, signal: null });
  });

  it("says so when its port is taken", async () => {
    const { port } = new URL((await startEngine()).url);
    const { code, stderr } = await run(["serve", "--port", port]);
    expect([code, stderr]).toEqual([1, expect.stringContaining("the port is in use")]);
  });

  it("reads callsign.yaml from its folder, and stops at a misspelt setting", async () => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, "callsign.yaml"), "dialekt: openai\n");
    expect(await run(["serve"], folder)).toEqual({
      code: 1,
      stdout: "",
      stderr: "callsign: callsign.yaml: dialekt: unknown setting. The nearest is 'dialect'.\n",
    });
  });

  it("names a misspelt flag, but does not show its value", async () => {
    const { code, stderr } = await run(["serve", "--api-kye=sk-very-secret"]);
    expect(code).toBe(1);
    expect(stderr).toContain("'--api-kye=…'. The nearest is '--api-key'");
    expect(stderr).not.toContain("sk-very-secret");
  });
});
