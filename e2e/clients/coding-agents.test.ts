import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, vi } from "vitest";
import { describeWith } from "../support/programs.ts";
import { API_PATHS, claudeCode, codex, opencode, pi, qwenCode } from "./coding-agents/agents.ts";
import {
  FOR_CLAUDE_CODE,
  FOR_CODEX,
  FOR_OPENCODE,
  FOR_PI,
  FOR_QWEN_CODE,
} from "./coding-agents/mistakes-by-agent.ts";
import { startModel, textOf } from "./coding-agents/model.ts";
import { folderWith, runAgent, serveWith } from "./coding-agents/run-agent.ts";
import { MARKUP } from "./coding-agents/syntaxes.ts";
import { ANSWER, FILES_AFTER, FILES_BEFORE, PROMPT, stepsWith } from "./coding-agents/task.ts";

const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder)
      .filter((name) => name !== ".claude")
      .map((name) => [name, readFileSync(join(folder, name), "utf8")]),
  );

/** The router's count of each kind of repair, as a list that names a kind once for each. */
async function repairsOf(router) {
  const metrics = await (await fetch(`${router.origin}/metrics`)).text();
  const counts = metrics.matchAll(/^callsign_repairs_total.*kind="(\w+)".* (\d+)$/gm);
  return [...counts].flatMap(([, kind, count]) => Array(Number(count)).fill(kind));
}

/** The messages or items that follow the user's prompt. */
const afterPrompt = (history) =>
  history.slice(history.findIndex((entry) => textOf(entry).includes(PROMPT)) + 1);

vi.setConfig({ testTimeout: 120_000 });

describeWith(["clients", "coding-agents"], "a model that errs on every turn", (paths) => {
  const programs = [paths["coding-agents"], paths.clients].map(dirname);

  async function runTask(agent, mistakes, { api = "Responses", upstream, store }) {
    const project = folderWith({ ...FILES_BEFORE, ...agent.projectFiles });
    const steps = stepsWith(agent.tools(project));
    const model = await startModel(steps, mistakes);
    const router = await serveWith({ upstreams: [{ urls: [model.url], ...upstream }] });

    const setup = agent.setUp(router.baseURL, { api, store });
    const { code, stdout, stderr, addresses } = await runAgent(setup, PROMPT, {
      project,
      programs,
    });
    const output = stdout + stderr;
    expect(code, output).toBe(0);
    expect(addresses, "where the agent connected").toEqual([new URL(router.baseURL).host]);
    expect(router.requests().filter(({ status }) => status !== 200)).toEqual([]);
    return { project, steps, model, router, output };
  }

  it.each([
    ["Claude Code", "Messages", claudeCode, FOR_CLAUDE_CODE, false],
    ["Codex", "Responses", codex, FOR_CODEX, false],
    ["opencode, with its history stored in Callsign,", "Responses", opencode, FOR_OPENCODE, true],
    ...Object.keys(API_PATHS).flatMap((api) => [
      ["opencode", api, opencode, FOR_OPENCODE, false],
      ["pi", api, pi, FOR_PI, false],
      ["Qwen Code", api, qwenCode, FOR_QWEN_CODE, false],
    ]),
  ])("lets %s fix a failing test over %s", async (_, api, agent, mistakes, store) => {
    const { project, steps, model, router, output } = await runTask(agent, mistakes, {
      api,
      store,
    });

    expect(output).toContain(ANSWER);
    expect(output).not.toMatch(MARKUP);
    expect(filesIn(project)).toEqual(FILES_AFTER);

    // The agent noticed no mistake: it asked once for each step, and once for the answer.
    const requests = router.requests().filter(({ body }) => body);
    expect(requests.map(({ url }) => url.split("?")[0])).toEqual(
      Array(steps.length + 1).fill(API_PATHS[api]),
    );
    const { body } = requests.at(-1);
    const input = body.input ?? body.messages;
    expect(JSON.stringify(afterPrompt(input))).not.toMatch(MARKUP);
    expect(input.some(({ type }) => type === "item_reference")).toBe(store);

    // The history is that of a model that made no mistake: the intended calls and their real
    // results, the last being that of the passing tests. It has no failed reply and no correction.
    const history = afterPrompt(model.turns.find(({ id }) => id === "answer").messages);
    expect(JSON.stringify(history)).not.toMatch(MARKUP);
    expect(
      history.map((message) =>
        message.role === "assistant"
          ? message.tool_calls?.map((call) => [
              call.function.name,
              JSON.parse(call.function.arguments),
            ])
          : [message.role, textOf(message)],
      ),
    ).toEqual(
      steps.flatMap(({ call, result }) => [[call], ["tool", expect.stringMatching(result)]]),
    );

    // The model was asked a second time only where nothing could be mended.
    expect(model.turns.map(({ id }) => id)).toEqual(
      Object.entries(mistakes).flatMap(([id, { isTold }]) => (isTold ? [id, id] : [id])),
    );
    expect((await repairsOf(router)).sort()).toEqual(
      Object.values(mistakes)
        .flatMap(({ repairs }) => repairs)
        .sort(),
    );
  });

  it("makes Codex print markup and edit nothing under `mend_calls: false`", async () => {
    const upstream = { mend_calls: false };
    const { project, router, output } = await runTask(codex, FOR_CODEX, { upstream });

    expect(output).toMatch(MARKUP);
    expect(filesIn(project)).toEqual(FILES_BEFORE);
    expect(await repairsOf(router)).toEqual([]);
  });
});
