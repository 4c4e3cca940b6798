import { isFault, type Outcome, Uncheckable } from "../../check/outcome.ts";
import { messageOf } from "../../protocol/errors.ts";
import { checkFile } from "./check-file.ts";
import { formatFindings, formatRow, formatSummary } from "./format-report.ts";
import { LIVE_FLAGS, type Options } from "./options.ts";
import { printable } from "./printable.ts";
import type { Report } from "./report.ts";
import { errorToJson, reportToJson } from "./report-json.ts";

interface Terminal {
  env: NodeJS.ProcessEnv;
  stdin: AsyncIterable<Buffer>;
  stdout: { write(text: string): unknown };
  stderr: { write(text: string): unknown };
}

/** Runs `callsign check`, and returns its exit code. */
export async function check(target: string, options: Options, terminal: Terminal): Promise<number> {
  const { stdout, stderr } = terminal;
  const onOutcome = (outcome: Outcome) => void (options.json || stdout.write(formatRow(outcome)));

  try {
    const report = await examine(target, options, terminal, onOutcome);
    const findings = report.outcomes.flatMap((outcome) => outcome.findings);

    stdout.write(
      options.json ? reportToJson(report) : formatFindings(report) + formatSummary(report),
    );
    return findings.some(isFault) ? 1 : 0;
  } catch (error) {
    // A failure of our own is no verdict either, so it must not end with 1.
    const message = error instanceof Uncheckable ? error.message : `failed: ${messageOf(error)}`;

    stderr.write(`callsign check: ${printable(message)}\n`);
    if (options.json) stdout.write(errorToJson(message));
    return 2;
  }
}

async function examine(
  target: string,
  options: Options,
  { env, stdin }: Terminal,
  onOutcome: (outcome: Outcome) => void,
): Promise<Report> {
  if (/^[a-z][a-z\d+.-]+:\/\//i.test(target)) {
    const { checkUrl } = await import("./check-url.ts");
    return checkUrl(target, options, env, onOutcome);
  }

  const [misplaced] = Object.entries(LIVE_FLAGS).filter(([name]) => name in options);
  if (misplaced) {
    throw new Uncheckable(
      `${misplaced[1]} is for a URL, which begins with http:// or https://. A file takes only --json.`,
    );
  }

  const outcomes = await checkFile(target, stdin);
  for (const outcome of outcomes) onOutcome(outcome);
  return { outcomes };
}
