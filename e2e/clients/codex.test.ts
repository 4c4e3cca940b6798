import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import {
  callsReply,
  delta,
  finish,
  fragment,
  say,
  textReply,
} from "../../test/support/chat-frames.ts";
import { startEngine, status, toSse } from "../../test/support/engine.ts";
import { typesOf } from "../../test/support/items.ts";
import { serve } from "../support/built-command.ts";
import { describeWith } from "../support/programs.ts";
import { startCodex } from "./codex.ts";
import { setupsIn } from "./setups.ts";

const PATCH = "*** Begin Patch\n*** Add File: hello.txt\n+hi\n*** End Patch\n";

const echo = (sum) => ["exec_command", { cmd: `echo SUM-$((${sum}))`, login: false }];
const resultsIn = ({ messages }) =>
  messages.filter(({ role }) => role === "tool").map(({ content }) => content);

/** The same reply, from an engine that counted this many tokens in the prompt. */
function withPromptTokens(prompt_tokens, frames) {
  const usage = { prompt_tokens, completion_tokens: 5, total_tokens: prompt_tokens + 5 };
  return frames.map((frame) => (frame.usage ? { ...frame, usage } : frame));
}

vi.setConfig({ testTimeout: 120_000 });

// The scripted model knows one function, and is too slow for Codex's prompt. So a mock plays it.
describeWith(["clients"], "the Codex CLI, on a Chat Completions engine", ({ clients: codex }) => {
  async function runCodex(
    answers,
    { model = "my-model", usesCatalog = false, settings = "", provider = "" } = {},
  ) {
    const engine = await startEngine((response, body) =>
      body
        ? response.end(toSse(Array.isArray(answers) ? answers.shift() : answers(body)))
        : status(200, { data: [{ id: model }] })(response),
    );
    const router = await serve("--upstream", engine.url);
    const catalog = usesCatalog ? `model_catalog_url = "${router.baseURL}/models"\n` : "";
    const { run, workspace } = startCodex(codex, router, {
      model,
      settings,
      provider: catalog + provider,
    });
    const { code, stdout, stderr } = await run("Go");
    expect(code, stdout + stderr).toBe(0);
    expect(router.requests().filter(({ status }) => status !== 200)).toEqual([]);

    const items = stdout
      .trim()
      .split("\n")
      .flatMap((line) => JSON.parse(line).item ?? []);
    expect(items.at(-1)).toMatchObject({ type: "agent_message", text: "Sunny." });
    const bodies = engine.requests.flatMap(({ body }) => body ?? []);
    return { items, bodies, workspace, engine, run, router };
  }

  it("runs shell commands, shows the reasoning, and sends it back", async () => {
    const opening = [delta({ reasoning: "Add them up." }), say("On it.")];
    const { items, bodies } = await runCodex([
      [...opening, ...callsReply(echo("20+1"), echo("40+2"))],
      textReply(),
    ]);
    const [first, second] = bodies;

    expect(resultsIn(second)).toEqual([
      expect.stringContaining("SUM-21"),
      expect.stringContaining("SUM-42"),
    ]);
    expect(items).toContainEqual(
      expect.objectContaining({ type: "reasoning", text: "Add them up." }),
    );
    expect(second.messages.at(-3)).toMatchObject({ content: "On it.", reasoning: "Add them up." });

    // The engine's prompt cache needs the second request to begin with the first.
    expect(second.tools).toEqual(first.tools);
    expect(second.messages.slice(0, first.messages.length)).toEqual(first.messages);
  });

  it("runs a tool loop over a WebSocket, sending only what is new", async () => {
    const thought = delta({ reasoning: "Add them up." });
    const answers = [[thought, ...callsReply(echo("20+1"))], callsReply(echo("40+2")), textReply()];
    const provider = "supports_websockets = true\n";
    const { bodies, router } = await runCodex(answers, { provider });

    expect(resultsIn(bodies[2])).toEqual([
      expect.stringContaining("SUM-21"),
      expect.stringContaining("SUM-42"),
    ]);
    expect(bodies[2].messages.at(-4).reasoning).toBe("Add them up.");
    expect(router.requests().filter(({ method }) => method === "POST")).toEqual([]);

    const [{ sent, received }, ...others] = router.sockets;
    expect([others, received.filter(({ type }) => type === "error")]).toEqual([[], []]);
    expect(sent.at(-1)).toMatchObject({
      store: false,
      previous_response_id: expect.stringMatching(/^resp_/),
      input: [{ type: "function_call_output" }],
    });
  });

  it("goes on with a tool loop over a WebSocket after a compaction", async () => {
    const answers = [
      callsReply(echo("20+1")),
      withPromptTokens(60_000, callsReply(echo("40+2"))),
      textReply("THE SUMMARY"),
      callsReply(echo("60+3")),
      textReply(),
    ];
    const { items, bodies, router } = await runCodex(answers, {
      settings: "model_auto_compact_token_limit = 50000\n",
      provider: setupsIn("toml")[1],
    });
    expect(bodies).toHaveLength(5);
    const [first, , summarising, resumed, last] = bodies;

    expect(summarising.messages.at(-1).content).toContain("Write that summary");
    expect(resultsIn(summarising)).toEqual([
      expect.stringContaining("SUM-21"),
      expect.stringContaining("SUM-42"),
    ]);

    for (const { messages, tools } of [resumed, last]) {
      expect(JSON.stringify(messages)).toContain("THE SUMMARY");
      expect(JSON.stringify(messages)).not.toMatch(/SUM-21|SUM-42/);
      expect([messages[0], tools]).toEqual([first.messages[0], first.tools]);
    }
    expect(resultsIn(last)).toEqual([expect.stringContaining("SUM-63")]);
    expect(JSON.stringify(items)).not.toContain("THE SUMMARY");

    // Codex falls back to HTTP by itself, so finishing alone would prove nothing about the socket.
    expect(router.requests().filter(({ method }) => method === "POST")).toEqual([]);
    const [{ sent, received }, ...others] = router.sockets;
    expect([others, received.filter(({ type }) => type === "error")]).toEqual([[], []]);

    const [trigger, fresh, continued] = sent.slice(-3);
    const { item } = received.findLast((frame) => frame.item?.type === "compaction");
    expect(typesOf(trigger.input).at(-1)).toBe("compaction_trigger");
    expect(fresh).not.toHaveProperty("previous_response_id");
    expect(fresh.input.at(-1)).toMatchObject({ encrypted_content: item.encrypted_content });
    expect(typesOf(continued.input)).toEqual(["function_call_output"]);
  });

  it("runs a tool of a namespace, and brings a call's signature back", async () => {
    const extra_content = { google: { thought_signature: "SIGNED" } };
    const signed = [delta({ extra_content }), ...callsReply(["goals__get_goal"])];
    const { bodies } = await runCodex([signed, textReply()]);

    expect(JSON.parse(resultsIn(bodies[1])[0])).toHaveProperty("goal");
    expect(bodies[1].messages.at(-2).tool_calls[0].extra_content).toEqual(extra_content);
  });

  it.each([
    ["under a model name that it knows", { model: "gpt-5.5" }],
    ["with Callsign's catalog", { usesCatalog: true }],
  ])("applies a patch %s", async (_, options) => {
    const answers = [callsReply(["apply_patch", { input: PATCH }]), textReply()];
    const { bodies, workspace } = await runCodex(answers, options);

    expect(readFileSync(join(workspace, "hello.txt"), "utf8")).toBe("hi\n");
    const offered = bodies[0].tools.find((tool) => tool.function.name === "apply_patch");
    expect(offered.function.description).toContain("*** Begin Patch");
  });

  it("resumes a session, and never applies a patch that the token limit cut", async () => {
    const args = JSON.stringify({ input: PATCH }).slice(0, -2);
    const cut = [fragment({ index: 0, id: "a", name: "apply_patch", args }), ...finish("length")];
    const answers = [textReply(), cut, textReply()];
    const { workspace, engine, run } = await runCodex(answers, { model: "gpt-5.5" });

    await run("resume", "--last", "Now patch");
    expect(engine.requests[1].body.messages).toContainEqual({
      role: "assistant",
      content: "Sunny.",
    });
    expect(existsSync(join(workspace, "hello.txt"))).toBe(false);
  });

  it("gives a sub-agent its task, and hears its answer", async () => {
    const spawn = { task_name: "counter", message: "COUNT THE FILES", fork_turns: "none" };
    const parent = [callsReply(["collaboration__spawn_agent", spawn])];
    const isChild = ({ messages }) => messages.at(-1).content.includes("NEW_TASK");
    const hasHeard = ({ messages }) => messages.at(-1).content.includes("SEVEN FILES");

    // The two agents ask at the same time, so each answer goes by its prompt.
    const answerTo = (body) => {
      if (isChild(body)) return textReply("SEVEN FILES");
      if (hasHeard(body)) return textReply();
      return parent.shift() ?? callsReply(["collaboration__wait_agent"]);
    };
    const { bodies } = await runCodex(answerTo, { settings: "features.multi_agent_v2 = true\n" });

    expect(bodies.find(isChild).messages.at(-1)).toEqual({
      role: "user",
      content: expect.stringMatching(
        /^Message from agent \/root to \/root\/counter:.*COUNT THE FILES$/s,
      ),
    });
    expect(hasHeard(bodies.at(-1))).toBe(true);
  });

  it("finds more tools by searching", async () => {
    const answers = [callsReply(["tool_search", { query: "spawn agent" }]), textReply()];
    const { bodies } = await runCodex(answers, { model: "gpt-5.5" });
    const offers = bodies.map(({ tools }) =>
      tools.some((tool) => /spawn_agent$/.test(tool.function.name)),
    );
    expect(offers).toEqual([false, true]);
  });

  it("runs code under a model name whose tools come as an input item", async () => {
    const input = `text((await tools.exec_command(${JSON.stringify(echo("20+1")[1])})).output)`;
    const answers = [callsReply(["exec", { input }]), textReply()];
    const { bodies } = await runCodex(answers, { model: "gpt-6.3-astra" });
    expect(resultsIn(bodies[1])).toEqual([expect.stringContaining("SUM-21")]);
  });
});
