import {
  type CheckOutcome,
  type CheckReport,
  isFault,
  UncheckableError,
} from "../../check/report/outcome.ts";
import { printable } from "../../check/report/printable.ts";
import { checkFile } from "../../check/traces/check-trace.ts";
import { messageOf } from "../../protocol/errors.ts";
import { formatFindings, formatRow, formatSummary } from "./format-report.ts";
import { type CheckOptions, URL_FLAGS } from "./options.ts";
import { errorToJson, reportToJson } from "./report-json.ts";

interface Terminal {
  env: NodeJS.ProcessEnv;
  stdin: AsyncIterable<Buffer>;
  stdout: { write(text: string): unknown };
  stderr: { write(text: string): unknown };
}

/** Runs `callsign check`, and returns its exit code. */
export async function check(
  target: string,
  options: CheckOptions,
  terminal: Terminal,
): Promise<number> {
  const { stdout, stderr } = terminal;
  const onOutcome = (outcome: CheckOutcome) =>
    void (options.json || stdout.write(formatRow(outcome)));

  try {
    const report = await runChecks(target, options, terminal, onOutcome);
    const findings = report.outcomes.flatMap((outcome) => outcome.findings);

    stdout.write(
      options.json ? reportToJson(report) : formatFindings(report) + formatSummary(report),
    );
    return findings.some(isFault) ? 1 : 0;
  } catch (error) {
    // Exit code 1 means that faults were found, so a failure of the checker itself gives 2.
    const message =
      error instanceof UncheckableError ? error.message : `failed: ${messageOf(error)}`;

    stderr.write(`callsign check: ${printable(message)}\n`);
    if (options.json) stdout.write(errorToJson(message));
    return 2;
  }
}

async function runChecks(
  target: string,
  options: CheckOptions,
  { env, stdin }: Terminal,
  onOutcome: (outcome: CheckOutcome) => void,
): Promise<CheckReport> {
  if (/^[a-z][a-z\d+.-]+:\/\//i.test(target)) {
    const { checkUrl } = await import("../../check/probes/check-url.ts");
    return checkUrl(target, options, env, onOutcome);
  }

  const [misplaced] = Object.entries(URL_FLAGS).filter(([name]) => name in options);
  if (misplaced) {
    throw new UncheckableError(
      `${misplaced[1]} is for a URL, which begins with http:// or https://. A file takes only --json.`,
    );
  }

  const outcomes = await checkFile(target, stdin);
  for (const outcome of outcomes) onOutcome(outcome);
  return { outcomes };
}
