import { describe, expect, it } from "vitest";
import { HARNESSES, MODEL } from "../backends/harnesses.ts";
import { inOrder } from "../support/backends.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, think } from "../support/chat-frames.ts";
import { assistant, user } from "../support/items.ts";
import { createMessage, text, toolResult, WEATHER_TOOL } from "../support/messages.ts";
import { analysis, callTo } from "../support/tokens/harmony.ts";
import { startSmallModel } from "../support/tokens/small-model.ts";
import { templateFor } from "../support/tokens/small-model-templates.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const WHOLE_LOOP = inOrder("Let me see.", "sunny", "Reminder 1", "Let me see.", "Reminder 2");
const CALLS =
  '<think>Let me see.</think><tool_call>{"name":"get_weather","arguments":{}}</tool_call>';

/** Like Qwen3's, this template shows only the reasoning that follows the last user message. */
const FORGETFUL = `{% set last = namespace(user=0) %}{% for message in messages %}
{%- if message.role == "user" %}{% set last.user = loop.index0 %}{% endif %}{% endfor %}
${templateFor("hermes").replace("if message.reasoning_content", "$& and loop.index0 > last.user")}`;

/** Takes three turns, and adds a reminder after each result, as Claude Code does. */
async function runLoop(callsign, model = "test-model") {
  const messages = [user("Weather?")];
  for (const turn of [1, 2, 3]) {
    const { content } = await createMessage(callsign, { model, messages, tools: [WEATHER_TOOL] });
    const blocks = [toolResult(content.at(-1).id), text(`Reminder ${turn}`)];
    messages.push(assistant(content), user(blocks));
  }
}

describe("a loop's reasoning, when the client adds text after its results,", () => {
  it.each(Object.entries(HARNESSES))("reaches an engine on %s", async (_, harness) => {
    const reply = { reasoning: "Let me see.", cities: ["Oslo"] };
    const { callsign, prompt } = await harness({ reply, isHealthy: true, settings: {} });
    await runLoop(callsign, MODEL);
    expect(prompt()).toMatch(WHOLE_LOOP);
  });

  it("reaches gpt-oss", async () => {
    const script = analysis("Let me see.") + callTo("get_weather", "{}");
    const { callsign, engine } = await startWithTokens([script]);
    await runLoop(callsign, "gpt-oss-20b");
    expect(engine.promptText).toMatch(WHOLE_LOOP);
  });

  it("outlasts a template that drops it at a user message, and each prompt extends the last", async () => {
    const { callsign, engine } = await startSmallModel([CALLS], { template: FORGETFUL });
    await runLoop(callsign);

    expect(engine.promptText).toMatch(WHOLE_LOOP);
    expect(engine.promptText).toContain("tool:sunny\n\nReminder 2");
    for (const { prompt } of engine.generations) {
      expect(engine.last.prompt.slice(0, prompt.length)).toEqual(prompt);
    }
  });
});

describe("text after the results", () => {
  it.each([
    ["the template keeps the reasoning", {}],
    ["the upstream says so", { template: FORGETFUL, upstream: { text_after_results: "user" } }],
  ])("stays the user's in a rendered prompt if %s", async (_, options) => {
    const { callsign, engine } = await startSmallModel([CALLS], options);
    await runLoop(callsign);
    expect(engine.promptText).toContain("user:Reminder 2");
  });

  it.each([
    ["auto", [{ role: "tool", content: "sunny" }, user("Reminder 2")]],
    ["result", [{ role: "assistant" }, { role: "tool", content: "sunny\n\nReminder 2" }]],
  ])("is placed on a chat upstream as %s says", async (text_after_results, last) => {
    const { callsign, engine } = await startWithEngine([[think("Hm."), ...callReply("Oslo")]], {
      upstream: { text_after_results },
    });
    await runLoop(callsign);
    expect(engine.lastBody.messages.slice(-2)).toMatchObject(last);
  });
});
