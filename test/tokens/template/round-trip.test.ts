import { join } from "node:path";
import { expect, it } from "vitest";
import { pairsOf } from "../../families/read.ts";
import { describeWithCorpus, readCorpus } from "../../support/corpus.ts";
import { callsOf, textOf, typesOf } from "../../support/items.ts";
import {
  DEEPSEEK_V3,
  inputAfterLoop,
  LOOP,
  listTemplates,
  MUSE,
  startRealTemplate,
} from "../../support/tokens/real-templates.ts";
import { folderOf } from "../../support/tokens/small-model.ts";

const request = { tools: LOOP.tools, reasoning: { effort: "medium" } };
const parsedCalls = (response) => pairsOf(callsOf(response));

/**
 * Renders the loop, and has the model reply with all that follows the first prompt. That includes
 * the results of its calls, so the reply is right only if it stops where the model's turn ends.
 */
async function replyWithRenderedTurn({ hear, engine, promptFor }) {
  const before = await promptFor({ ...request, input: LOOP.question });
  const after = await promptFor({ ...request, input: inputAfterLoop() });
  const { promptText } = engine;

  const says = after.slice(after.findIndex((id, at) => id !== before[at]));
  return { promptText, response: await hear(says, { ...request, input: LOOP.question }) };
}

describeWithCorpus("a tool loop in a model's own template", () => {
  const served = listTemplates().filter((file) => file !== MUSE && file !== DEEPSEEK_V3);

  it.each(served)("is shown whole by %s, and its turn is read back", async (file) => {
    const { promptText, response } = await replyWithRenderedTurn(await startRealTemplate(file));

    for (const part of ["Looks it up.", ...LOOP.results]) expect(promptText).toContain(part);
    expect(typesOf(response.output)).toEqual(["reasoning", "function_call", "function_call"]);
    expect(textOf(response, "reasoning").trim()).toBe(LOOP.reasoning);
    expect(parsedCalls(response)).toEqual(LOOP.calls);
  });

  it("is refused for DeepSeek V3's, which has no place for tools", async () => {
    const { callsign } = await startRealTemplate(DEEPSEEK_V3);
    const { status, error } = await callsign.attempt({ ...request, input: LOOP.question });

    expect(status).toBe(400);
    expect(error.message).toMatch(
      /no place for tools. Set its 'chat_template'.*'protocol' to chat/,
    );
  });

  it("is read back from DeepSeek V3's, once a chat_template adds the tools", async () => {
    const theirs = readCorpus("model-templates", DEEPSEEK_V3);
    // This one does not show past reasoning, so it must not open any.
    const own = `{{ tools | tojson }}${theirs.replace("<think>\\n", "")}`;
    const upstream = { chat_template: join(folderOf({ own }), "own") };
    const { response } = await replyWithRenderedTurn(
      await startRealTemplate(DEEPSEEK_V3, { upstream }),
    );

    expect(parsedCalls(response)).toEqual(LOOP.calls);
  });
});
