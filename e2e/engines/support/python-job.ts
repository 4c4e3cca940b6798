import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runProgram } from "../../support/run-program.ts";

/** The engines report no usage, ask no model hub, and do not probe for the machine's address. */
export const OFFLINE = {
  DO_NOT_TRACK: "1",
  HF_HUB_OFFLINE: "1",
  HF_HUB_DISABLE_TELEMETRY: "1",
  VLLM_NO_USAGE_STATS: "1",
  VLLM_HOST_IP: "127.0.0.1",
  SGLANG_HOST_IP: "127.0.0.1",
};

/**
 * Runs a script of `e2e/engines/` as `script JOB.json RESULT.json`, and returns the result. They
 * go through files because the engines log to standard output.
 */
export async function runPythonJob(python: string, script: string, job: unknown) {
  const home = await mkdtemp(join(tmpdir(), "callsign-job-"));
  const [given, result] = [join(home, "job.json"), join(home, "result.json")];
  try {
    await writeFile(given, JSON.stringify(job));
    const args = [join(import.meta.dirname, "..", script), given, result];
    const { code, stderr } = await runProgram(python, args, { env: { ...OFFLINE, HOME: home } });
    if (code !== 0) throw new Error(`${script} ended with ${code}:\n${stderr}`);
    return JSON.parse(await readFile(result, "utf8"));
  } finally {
    await rm(home, { recursive: true });
  }
}
