import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../../test/support/callsign.ts";
import { runProgram } from "../support/run-program.ts";
import { pointedAt, setupsIn } from "./setups.ts";

const OFFLINE = readFileSync(new URL("codex-offline.toml", import.meta.url), "utf8");

/** Unsets the rest of this process's environment, so that Codex gets no key or setting from it. */
const ONLY_PATH = Object.fromEntries(
  Object.keys(process.env).map((name) => [name, name === "PATH" ? process.env.PATH : undefined]),
);

/**
 * Gives the Codex at `path` a throwaway home with the manual's set-up for this router. `settings` go
 * at the top of that file, and `provider` at the end of its provider's table.
 */
export function startCodex(
  path,
  router,
  { model = "my-model", settings = "", provider = "" } = {},
) {
  const [home, workspace] = [temporaryFolder(), temporaryFolder()];
  const setup = pointedAt(router.baseURL, setupsIn("toml")[0]).replace("my-model", model);
  writeFileSync(join(home, "config.toml"), OFFLINE + settings + setup + provider);

  const args = ["exec", "--skip-git-repo-check", "--json", "--sandbox", "workspace-write"];
  const env = { ...ONLY_PATH, HOME: home, CODEX_HOME: home, CALLSIGN_KEY: "unused" };
  return {
    workspace,
    run: (...more) => runProgram(path, [...args, ...more], { cwd: workspace, env }),
  };
}
