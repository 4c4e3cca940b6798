import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { temporaryFolder } from "../../../test/support/callsign.ts";
import { serve } from "../../support/built-command.ts";
import { runIsolated } from "../../support/run-isolated.ts";

/** Makes a folder that holds these files, for one test. */
export function folderWith(files) {
  const folder = temporaryFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** Runs the built command with these settings as its configuration file. */
export function serveWith(settings) {
  const folder = folderWith({ "callsign.yaml": JSON.stringify(settings) });
  return serve("--config", join(folder, "callsign.yaml"));
}

/**
 * Runs an agent's `setUp` on a prompt, with a new home and none of this process's environment.
 * To continue a session, pass the `home` in the result of an earlier run.
 * `programs` are the folders that hold the agents and strace. The result has each address that the
 * agent or a child of it tried to reach, name servers included.
 */
export async function runAgent(
  { command, files, env },
  prompt,
  { project, programs, home = folderWith(files) },
) {
  const trace = join(temporaryFolder(), "trace");
  const variables = {
    PATH: [...programs, "/usr/bin", "/bin"].join(delimiter),
    HOME: home,
    ...env,
  };
  const args = [
    ["strace", "--follow-forks", "--seccomp-bpf", "--kill-on-exit", "--interruptible=anywhere"],
    ["--trace=connect,sendto,sendmsg,sendmmsg", "--string-limit=0", `--output=${trace}`],
    ["sh", "-c", `${command} "$1"`, "sh", prompt],
  ];
  const result = await runIsolated(args.flat(), { cwd: project, env: variables });
  return { ...result, home, addresses: addressesIn(readFileSync(trace, "utf8")) };
}

function addressesIn(trace) {
  const found = trace.matchAll(/sin6?_port=htons\((\d+)\)[^"]*"([^"]*)"/g);
  return [...new Set([...found].map(([, port, host]) => `${host}:${port}`))];
}
