import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, vi } from "vitest";
import { startAnthropicEngine } from "../../test/support/anthropic-engine.ts";
import * as claude from "../../test/support/anthropic-frames.ts";
import { callsReply, fragment, say, textReply, think } from "../../test/support/chat-frames.ts";
import { offeredBy } from "../../test/support/mcp-server.ts";
import { describeWith } from "../support/programs.ts";
import { claudeCode } from "./coding-agents/agents.ts";
import { claudeSession, startScriptedSession } from "./coding-agents/claude-session.ts";
import { textOf } from "./coding-agents/model.ts";
import { folderWith, serveWith } from "./coding-agents/run-agent.ts";
import { PAGE, PAGE_TEXT, startSearchServer } from "./coding-agents/search-server.ts";

const promptOf = ({ body }) => JSON.stringify(body.messages);
const lastResultOf = ({ body }) => textOf(body.messages.findLast(({ role }) => role === "tool"));

/** Checks that an engine's prefix cache can reuse the whole of each request for the next. */
function expectEachToExtendTheLast(requests) {
  for (const [index, { body }] of requests.slice(1).entries()) {
    const earlier = requests[index].body;
    const asText = (list) => list.map((entry) => JSON.stringify(entry));
    expect(asText(body.tools)).toEqual(asText(earlier.tools));
    expect(asText(body.messages).slice(0, earlier.messages.length)).toEqual(
      asText(earlier.messages),
    );
  }
}

vi.setConfig({ testTimeout: 120_000 });

describeWith(["coding-agents"], "Claude Code", (paths) => {
  const programs = [dirname(paths["coding-agents"])];
  const start = (script, options) => startScriptedSession(programs, script, options);

  it("edits a file over two turns, and each prompt extends the one before", async () => {
    const { ask, engine, router, notes } = await start(({ read, edit }) => [
      [think("First I read."), ...callsReply(read("notes.txt"))],
      [think("Now I edit."), say("Painting."), ...callsReply(edit("notes.txt", "red", "blue"))],
      [think("That worked."), ...textReply("It is blue.")],
      [think("Once more."), ...callsReply(edit("notes.txt", "blue", "green"))],
      textReply("It is green."),
    ]);

    expect((await ask("Paint the door blue.")).answer).toBe("It is blue.");
    expect((await ask("Now paint it green.")).answer).toBe("It is green.");
    expect(notes()).toBe("The door is green.\n");
    expect(engine.requests).toHaveLength(5);
    expectEachToExtendTheLast(engine.requests);

    // Claude Code sends both of the things that the engine must not get.
    const sent = router.requests().at(-1).body;
    expect(sent.system[0].text).toContain("x-anthropic-billing-header");
    expect(sent.messages.map(({ role }) => role)).toContain("system");
    const { messages } = engine.lastBody;
    expect(JSON.stringify(messages)).not.toContain("x-anthropic-billing-header");
    expect(messages.findLastIndex(({ role }) => role === "system")).toBe(0);

    const reasoningIn = ({ body }) =>
      body.messages.flatMap((message) => message.reasoning_content ?? []);
    expect(reasoningIn(engine.requests[2])).toEqual(["First I read.", "Now I edit."]);
    expect(reasoningIn(engine.requests[4])).toContain("Once more.");
  });

  it("delegates a task to a subagent", async () => {
    const task = {
      description: "Paint",
      prompt: "Make notes.txt say blue.",
      model: "haiku",
      run_in_background: false,
    };
    const { ask, engine, notes } = await start(({ read, edit }) => [
      callsReply(["Agent", task]),
      callsReply(read("notes.txt")),
      callsReply(edit("notes.txt", "red", "blue")),
      textReply("I painted the door."),
      textReply("The subagent has done it."),
    ]);

    expect((await ask("Have the door painted.")).answer).toBe("The subagent has done it.");
    expect(notes()).toBe("The door is blue.\n");

    const [first, ...delegated] = engine.requests;
    const last = delegated.pop();
    expect(promptOf(delegated[0])).toContain(task.prompt);
    expect(promptOf(delegated[0])).not.toContain("Have the door painted.");
    expect(delegated[0].body.model).toBe("my-model");
    expect(lastResultOf(last)).toContain("I painted the door.");
    expectEachToExtendTheLast(delegated);
    expectEachToExtendTheLast([first, last]);
  });

  it("searches the web through the bound MCP tool, and gets the page's link", async () => {
    const { mcp, queries } = await startSearchServer();
    const { ask, engine } = await start(
      () => [
        callsReply(["ToolSearch", { query: "select:WebSearch", max_results: 1 }]),
        callsReply(["WebSearch", { query: "tea" }]),
        callsReply(["web_search", { query: "price of tea" }]),
        textReply("A shop sells tea for 3."),
        textReply("Tea costs 3."),
      ],
      { mcp },
    );

    expect((await ask("What does tea cost?")).answer).toBe("Tea costs 3.");
    expect(queries).toEqual(["price of tea"]);
    expect(lastResultOf(engine.requests[3])).toContain(PAGE_TEXT);
    expect(lastResultOf(engine.requests[4])).toContain(JSON.stringify([PAGE]));
    expect(lastResultOf(engine.requests[4])).toContain("A shop sells tea for 3.");
  });

  it("shows the model a deferred tool only once ToolSearch has found it", async () => {
    const { ask, engine, router } = await start(() => [
      callsReply(["ToolSearch", { query: "select:CronList", max_results: 1 }]),
      callsReply(["CronList", {}]),
      textReply("Nothing is scheduled."),
    ]);

    expect((await ask("What is scheduled?")).answer).toBe("Nothing is scheduled.");
    const { tools } = router.requests().at(-1).body;
    expect(
      tools
        .filter((tool) => tool.defer_loading)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(["CronList", "DeferredToolPlaceholder"]);

    const [before, after, last] = engine.requests;
    expect(offeredBy(before).join()).not.toMatch(/CronList|DeferredToolPlaceholder/);
    expect(offeredBy(after).filter((name) => !offeredBy(before).includes(name))).toEqual([
      "CronList",
    ]);
    expect(lastResultOf(after)).toContain("CronList");
    expect(lastResultOf(last)).toMatch(/no scheduled jobs/i);
  });

  it("offers every tool from the start under `ENABLE_TOOL_SEARCH=false`", async () => {
    const { ask, engine } = await start(
      () => [callsReply(["CronList", {}]), textReply("Nothing is scheduled.")],
      { env: { ENABLE_TOOL_SEARCH: "false" } },
    );

    expect((await ask("What is scheduled?")).answer).toBe("Nothing is scheduled.");
    expect(offeredBy(engine.requests[0])).toContain("CronList");
    expect(lastResultOf(engine.requests[1])).toMatch(/no scheduled jobs/i);
    expectEachToExtendTheLast(engine.requests);
  });

  it("goes on when the engine's stream is cut inside a call, and edits the file once", async () => {
    const { ask, engine, router, notes } = await start(({ read, edit }) => [
      callsReply(read("notes.txt")),
      [
        think("Now I edit."),
        say("Painting."),
        fragment({ index: 0, id: "cut", name: "Edit", args: '{"file_path":"/half' }),
      ],
      callsReply(edit("notes.txt", "red", "dark red")),
      textReply("It is darker."),
    ]);

    expect((await ask("Darken the door.")).answer).toBe("It is darker.");
    expect(notes()).toBe("The door is dark red.\n");
    expect(router.requests().filter(({ body }) => body)).toHaveLength(4);
    expect(promptOf(engine.requests.at(-1))).not.toContain("/half");
  });

  it("discovers a model that is served under a name that starts with `claude`", async () => {
    const { ask, router } = await start(() => Array(20).fill(textReply("Hello.")), {
      upstream: { models: { "my-model": "my-model", "claude-local": "my-model" } },
      env: { CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY: "1" },
    });

    // Claude Code asks for the list in the background, and a short turn may end before it has come.
    const cache = await vi.waitFor(
      async () => {
        const { home } = await ask("Hello");
        return JSON.parse(readFileSync(join(home, ".claude/cache/gateway-models.json"), "utf8"));
      },
      { timeout: 100_000 },
    );
    expect(cache.models.map(({ id }) => id)).toEqual(["claude-local"]);
    expect(router.requests()).toContainEqual(
      expect.objectContaining({ url: "/v1/models?limit=1000", status: 200 }),
    );
  });

  it("edits a file on Claude, which gets its marks, its betas and its own thinking", async () => {
    const project = folderWith({ "notes.txt": "The door is red.\n", ...claudeCode.projectFiles });
    const { read, edit } = claudeCode.tools(project);
    const step = (call) => claude.messageOf([claude.thinking("Hm."), claude.toolUse(...call)]);
    const answers = [
      step(read("notes.txt")),
      step(edit("notes.txt", "red", "blue")),
      claude.says("Blue."),
    ];
    const engine = await startAnthropicEngine(answers);
    const router = await serveWith({ upstreams: [{ urls: [engine.url], protocol: "anthropic" }] });

    const { answer } = await claudeSession(router, { project, programs })("Paint the door blue.");
    expect([answer, engine.refusals]).toEqual(["Blue.", []]);
    expect(readFileSync(join(project, "notes.txt"), "utf8")).toBe("The door is blue.\n");

    const { system, tools, thinking } = router.requests().at(-1).body;
    expect(engine.lastBody).toMatchObject({ system, tools, thinking });
    expect(engine.requests.at(-1).headers["anthropic-beta"]).toContain("claude-code");
    expect(JSON.stringify(engine.lastBody).match(/"thinking":"Hm\."/g)).toHaveLength(2);
  });
});
