import { expect, it } from "vitest";
import { EFFORTS } from "../../../src/protocol/efforts.ts";
import { describeWithCorpus } from "../../support/corpus.ts";
import { listTemplates, MUSE, startRealTemplate } from "../../support/tokens/real-templates.ts";
import { outline } from "../../support/tokens/small-model.ts";

const OPENED_BY_PROMPT = "Hm.</think>Yes.";
const OPENED_BY_MODEL = "<think>Hm.</think>Yes.";

/** What each template's model writes when it reasons. */
const REPLIES = {
  "deepseekv3.jinja": OPENED_BY_PROMPT,
  "gemma4_31b_chat_template.jinja2": "<|channel>thought\nHm.<channel|>Yes.<turn|>",
  "glm4moe.jinja": `\n${OPENED_BY_MODEL}`,
  "kimi_k25.jinja": OPENED_BY_PROMPT,
  "lfm2_2_5.jinja": OPENED_BY_MODEL,
  "nemotron_3_nano.jinja": OPENED_BY_PROMPT,
  "qwen38_chat_template.jinja": OPENED_BY_PROMPT,
  "qwen3_6.jinja": OPENED_BY_PROMPT,
};

describeWithCorpus("models' own templates", () => {
  it("are all covered here", () => {
    expect(listTemplates()).toEqual([...Object.keys(REPLIES), MUSE].sort());
  });

  it.each(Object.entries(REPLIES))("%s separates reasoning at every effort", async (file, says) => {
    const { hear } = await startRealTemplate(file);
    for (const effort of EFFORTS.filter((each) => each !== "none")) {
      const response = await hear(says, { reasoning: { effort } });
      expect([response.status, ...outline(response)], effort).toEqual([
        "completed",
        "think: Hm.",
        "say: Yes.",
      ]);
    }
  });

  it("Gemma 4's gets an answer without reasoning when no effort is set", async () => {
    const { hear } = await startRealTemplate("gemma4_31b_chat_template.jinja2");
    expect(outline(await hear("Yes.<turn|>"))).toEqual(["say: Yes."]);
  });

  it("Qwen3.8's is given xhigh for high, which it lacks", async () => {
    const { hear, engine } = await startRealTemplate("qwen38_chat_template.jinja");
    await hear(OPENED_BY_PROMPT, { reasoning: { effort: "high" } });
    expect(engine.promptText).toContain("xhigh");
  });

  it("Muse's, whose reasoning is a message of its own, stops the start", async () => {
    await expect(startRealTemplate(MUSE)).rejects.toThrow("Set 'protocol' to chat");
  });
});
