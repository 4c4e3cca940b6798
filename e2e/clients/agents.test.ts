import { expect, it } from "vitest";
import { callReply, callsReply, textReply } from "../../test/support/chat-frames.ts";
import { startEngine } from "../../test/support/engine.ts";
import { typesOf } from "../../test/support/items.ts";
import { serve } from "../support/built-command.ts";
import { ANSWER } from "../support/scripted-model/chatml-weather.ts";
import { describeOnLlama, MODEL, QUESTION, weatherService } from "./on-llama.ts";

async function load({ baseURL }) {
  const agents = await import("@openai/agents");
  const { default: OpenAI } = await import("openai-7");
  const { z } = await import("zod");

  const client = new OpenAI({ baseURL, apiKey: "unused", maxRetries: 0 });
  const modelProvider = new agents.OpenAIProvider({ openAIClient: client });
  const runner = new agents.Runner({ modelProvider, model: MODEL, tracingDisabled: true });
  const { cities, execute } = weatherService();
  const parameters = z.object({ city: z.string() });
  const weather = agents.tool({ name: "get_weather", description: "Weather", parameters, execute });

  async function run(agent, input, options) {
    const result = await runner.run(agent, input, options);
    if (options?.stream) for await (const _ of result);
    return result;
  }
  return { ...agents, client, run, cities, weather };
}

describeOnLlama("the Agents SDK", (connect) => {
  it.each([false, true])(
    "keeps a tool loop in a conversation session (stream: %s)",
    async (stream) => {
      const { Agent, OpenAIConversationsSession, client, run, cities, weather } = await load(
        await connect(),
      );
      const agent = new Agent({ name: "Forecaster", instructions: "Be brief.", tools: [weather] });
      const session = new OpenAIConversationsSession({ client });

      expect((await run(agent, QUESTION, { session, stream })).finalOutput).toBe(ANSWER);
      // With the earlier results in sight, the model calls nothing more.
      expect((await run(agent, "And tomorrow?", { session, stream })).finalOutput).toBe(ANSWER);
      expect(cities).toEqual(["Paris", "Tokyo"]);

      const { data } = await client.conversations.items.list(await session.getSessionId());
      expect(typesOf(data).filter((type) => type.startsWith("function_call"))).toHaveLength(4);
    },
  );

  it.each(["previous_response_id", "input"])(
    "goes on in a session that was compacted by %s",
    async (compactionMode) => {
      const { Agent, OpenAIResponsesCompactionSession, client, run, cities, weather } = await load(
        await connect(),
      );
      const agent = new Agent({ name: "Forecaster", instructions: "Be brief.", tools: [weather] });
      // The session takes only the names of OpenAI's models.
      const options = {
        client,
        compactionMode,
        model: "gpt-5.5",
        shouldTriggerCompaction: () => true,
      };
      const session = new OpenAIResponsesCompactionSession(options);

      expect((await run(agent, "Weather in Paris?", { session })).finalOutput).toBe(ANSWER);
      expect(typesOf(await session.getItems())).toEqual(["message", "compaction"]);
      // The result is out of its sight now, so the model calls again.
      expect((await run(agent, "And tomorrow?", { session })).finalOutput).toBe(ANSWER);
      expect(cities).toEqual(["Paris", "Paris"]);
    },
  );

  it.each(["replay", "a conversation"])("hands off, with its state in %s", async (state) => {
    // Every call from this engine has the same id, which the SDK would throw on.
    const engine = await startEngine(
      callsReply(["transfer_to_Forecaster"]),
      callReply("Paris"),
      textReply(),
    );
    const { Agent, client, run, cities, weather } = await load(
      await serve("--upstream", engine.url),
    );
    const forecaster = new Agent({
      name: "Forecaster",
      instructions: "Forecast.",
      tools: [weather],
    });
    const triage = new Agent({ name: "Triage", instructions: "Route.", handoffs: [forecaster] });

    const conversationId =
      state === "replay" ? undefined : (await client.conversations.create()).id;
    const result = await run(triage, QUESTION, { stream: true, conversationId });

    expect([result.lastAgent.name, result.finalOutput, cities]).toEqual([
      "Forecaster",
      "Sunny.",
      ["Paris"],
    ]);
    const { messages } = engine.lastBody;
    expect(messages[0].content).toBe("Forecast.");
    expect(messages.map(({ role }) => role).slice(2)).toEqual([
      "assistant",
      "tool",
      "assistant",
      "tool",
    ]);
  });

  it("runs its shell and patch tools on an engine that knows only functions", async () => {
    const operation = { type: "create_file", path: "a.txt", diff: "+hi\n" };
    const calls = callsReply(["shell", { commands: ["ls"] }], ["apply_patch", operation]);
    const engine = await startEngine(calls, textReply());
    const { Agent, shellTool, applyPatchTool, run } = await load(
      await serve("--upstream", engine.url),
    );

    const shell = {
      run: async ({ commands }) => ({
        output: [{ stdout: `Ran ${commands}`, stderr: "", outcome: { type: "exit", exitCode: 0 } }],
      }),
    };
    const editor = {
      createFile: async ({ path }) => ({ status: "completed", output: `Made ${path}` }),
    };
    const agent = new Agent({
      name: "Coder",
      tools: [shellTool({ shell }), applyPatchTool({ editor })],
    });

    expect((await run(agent, "Go", { stream: true })).finalOutput).toBe("Sunny.");
    expect(engine.lastBody.messages.slice(-2).map(({ content }) => content)).toEqual([
      expect.stringContaining("Ran ls"),
      expect.stringContaining("Made a.txt"),
    ]);
  });
});
