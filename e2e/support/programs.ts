import { describe, it } from "vitest";
import { explainMissing, findProgram, type ProgramName } from "./find-program.ts";

export type { ProgramName };

/**
 * Declares a suite that needs outside programs, and hands it their paths. Without one of them the
 * suite is skipped aloud, except in CI, where a skipped suite would pass for a tested one.
 */
export function describeWith<Name extends ProgramName>(
  names: Name[],
  suiteName: string,
  defineSuite: (paths: Record<Name, string>) => void,
): void {
  const paths: Partial<Record<Name, string>> = {};
  for (const name of names) {
    paths[name] = findProgram(name);
  }

  if (hasAll(paths, names)) {
    describe(suiteName, () => defineSuite(paths));
    return;
  }

  const missing = names.filter((name) => paths[name] === undefined);
  const advice = missing.map(explainMissing).join("\n");
  describe(suiteName, () => {
    it(`needs ${missing.join(" and ")}`, ({ skip }) => {
      if (process.env.CI === "true") {
        throw new Error(advice);
      }
      // Not `console`: some of Vitest's reporters hide the logs of tests that did not fail.
      process.stderr.write(`\nSkipped "${suiteName}".\n${advice}\n`);
      skip();
    });
  });
}

function hasAll<Name extends string>(
  paths: Partial<Record<Name, string>>,
  names: Name[],
): paths is Record<Name, string> {
  return names.every((name) => paths[name] !== undefined);
}
