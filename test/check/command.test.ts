import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { RULES } from "../../src/check/rules/catalogue.ts";
import { FLAGS } from "../../src/cli/check/options.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { runCommand } from "../support/command.ts";
import { held } from "../support/engine.ts";
import { toSse } from "./build-stream.ts";
import { startGateway } from "./mock-gateway.ts";
import { set } from "./mutate.ts";
import { runCheck } from "./run-check.ts";
import { call } from "./sound-streams.ts";

const page = readFileSync(new URL("../../docs/check.md", import.meta.url), "utf8");

describe("the check command", () => {
  it("prints for a faulty file what its manual shows", async () => {
    const cwd = temporaryFolder();
    writeFileSync(
      join(cwd, "turn.sse"),
      toSse(set("completed", "response.output.0.call_id", "call_9")(call)),
    );
    const { code, stdout } = await runCommand(["check", "turn.sse"], { cwd }).ended;

    expect(code).toBe(1);
    expect(page).toContain(`$ callsign check turn.sse\n${stdout}\`\`\``);
  });

  it("prints a response's notes below its row", async () => {
    const input = toSse(call).replace("data: [DONE]\n\n", "").trimEnd();
    const { stdout } = await runCheck("-", {}, { input });

    expect(stdout).toMatch(/^ok .*\n +Note: No blank line follows the last event/);
  });

  it("prints each probe's row before the next one ends", async () => {
    const waiting = held([], call);
    const { url } = await startGateway({
      intercept: ({ max_output_tokens }) => (max_output_tokens < 30 ? waiting : undefined),
    });
    const command = runCommand(["check", url, "--model", "m"]);

    await command.until("stdout", /^ok +chained output/m);
    waiting.release();
    expect(await command.ended).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("No faults."),
    });
  });

  it("ends with 2 on a mistyped flag, and shows no key", async () => {
    const { code, stderr } = await runCommand(["check", "a", "--apikey=secret"]).ended;

    expect([code, stderr]).toEqual([2, expect.stringMatching(/'--apikey=…'.*'--api-key'/)]);
  });

  it.each([
    ["missing.sse", {}, /missing\.sse: there is no such file/],
    [".", {}, /it is a folder/],
    ["localhost:8000", { model: "m" }, /--model is for a URL/],
    ["ws://localhost", {}, /expected one URL/],
    ["http://me:secret@127.0.0.1", {}, /^callsign check: expected one URL [^@]*$/],
  ])("ends with 2 for %s", async (target, options, cause) => {
    expect(await runCheck(target, options)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(cause),
    });
  });

  it("has a manual with every rule and flag", () => {
    const rows = Object.entries(RULES).map(
      ([name, { severity, requires }]) => `| \`${name}\` | ${severity} | ${requires} |`,
    );

    expect(page.split("\n## Rules\n")[1].match(/^\| `.*/gm)).toEqual(rows);
    expect(page.match(/(?<=^\| `)--[\w-]+/gm)).toEqual(FLAGS.map(([flag]) => flag.split(" ")[0]));
  });
});
