import { Readable } from "node:stream";
import { check } from "../../src/cli/check/check.ts";

/** Runs the command in this process, which spares each case the second that its start takes. */
export async function runCheck(target, options = {}, { input = "", env = {} } = {}) {
  const printed = { stdout: "", stderr: "" };
  const sink = (name) => ({
    write(text) {
      printed[name] += text;
    },
  });
  const stdin = Readable.from(Array.isArray(input) ? input : [Buffer.from(input)]);
  const code = await check(target, options, {
    env,
    stdin,
    stdout: sink("stdout"),
    stderr: sink("stderr"),
  });

  return { code, ...printed };
}

/** The JSON report, with its findings in one list and the rules of its faults in another. */
export function digest({ code, stdout }) {
  const report = JSON.parse(stdout);
  const checks = report.checks ?? [];
  const findings = checks.flatMap((each) => each.findings);
  const faults = findings.filter(({ severity }) => severity === "fault");

  return {
    ...report,
    code,
    findings,
    broken: [...new Set(faults.map(({ rule }) => rule))].sort(),
    notes: checks.flatMap((each) => each.notes).join("\n"),
    results: Object.fromEntries(checks.map(({ name, result }) => [name, result])),
  };
}

export const checkText = async (input) => digest(await runCheck("-", { json: true }, { input }));

export const checkServer = async (url, options = {}, terminal = {}) =>
  digest(await runCheck(url, { model: "m", json: true, ...options }, terminal));

export const toLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
