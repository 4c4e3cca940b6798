import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { claudeCode } from "./agents.ts";
import { folderWith, runAgent, serveWith } from "./run-agent.ts";
import { startWindowedEngine } from "./windowed-engine.ts";

/**
 * Returns a function that takes the next turn of one session of Claude Code. Its result has the
 * answer, the turn's compactions and the session's home.
 */
export function claudeSession(router, { project, programs, env, flags = "" }) {
  const setup = claudeCode.setUp(router.baseURL);
  let home;

  return async function ask(prompt) {
    const resume = home ? "--continue" : "";
    const command = `${setup.command} ${flags} --output-format stream-json --verbose ${resume}`;
    const run = await runAgent({ ...setup, command, env: { ...setup.env, ...env } }, prompt, {
      project,
      programs,
      home,
    });
    home = run.home;
    expect(run.code, run.stdout + run.stderr).toBe(0);
    expect(run.addresses, "where it connected").toEqual([new URL(router.baseURL).host]);

    const events = run.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const compactions = events.filter(({ subtype }) => subtype === "compact_boundary");
    return { answer: events.findLast(({ type }) => type === "result").result, compactions, home };
  };
}

/**
 * Starts a mock engine, the router and a session in a project that holds `notes.txt`. `script` takes
 * Claude Code's tools, and lists the model's replies.
 */
export async function startScriptedSession(programs, script, { window, upstream, mcp, env } = {}) {
  const project = folderWith({ "notes.txt": "The door is red.\n", ...claudeCode.projectFiles });
  const engine = await startWindowedEngine(script(claudeCode.tools(project)), window);
  const router = await serveWith({ upstreams: [{ urls: [engine.url], ...upstream }], mcp });

  const ask = claudeSession(router, { project, programs, env });
  const notes = () => readFileSync(join(project, "notes.txt"), "utf8");
  return { ask, engine, router, notes };
}
