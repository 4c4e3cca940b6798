import { beforeAll, expect, it } from "vitest";
import { describeWithCorpus, readCorpus } from "../../test/support/corpus.ts";
import {
  DEEPSEEK_V3,
  inputAfterLoop,
  LOOP,
  listTemplates,
  MUSE,
  startRealTemplate,
} from "../../test/support/tokens/real-templates.ts";
import { describeWith } from "../support/programs.ts";
import { runPythonJob } from "./support/python-job.ts";

const INSTRUCTIONS = "Be brief.";

/** The variables that a caller of Transformers gives a template for the loop. */
function variablesFor(file, effort) {
  const isDeepSeek = file === DEEPSEEK_V3;
  const ids = LOOP.calls.map(([name], at) =>
    /kimi/.test(file) ? `functions.${name}:${at}` : `c${at}`,
  );
  const tool_calls = LOOP.calls.map(([name, args], at) => ({
    id: ids[at],
    type: "function",
    function: { name, arguments: isDeepSeek ? JSON.stringify(args) : args },
  }));
  const reasoning = { [/lfm/.test(file) ? "thinking" : "reasoning_content"]: LOOP.reasoning };

  return {
    messages: [
      { role: "system", content: INSTRUCTIONS },
      { role: "user", content: LOOP.question },
      { role: "assistant", content: "", tool_calls, ...reasoning },
      ...LOOP.results.map((content, at) => ({ role: "tool", tool_call_id: ids[at], content })),
    ],
    tools: LOOP.tools.map(({ type, ...described }) => ({ type, function: described })),
    add_generation_prompt: true,
    reasoning_effort: effort === "none" ? undefined : effort,
    enable_thinking: effort !== "none",
    thinking: effort !== "none",
    bos_token: "<s>",
  };
}

describeWith(["vllm"], "Python's Jinja, as Transformers sets it up,", (paths) => {
  describeWithCorpus("gives the same prompt for a tool loop", () => {
    const cases = listTemplates()
      .filter((file) => file !== MUSE)
      .flatMap((file) => ["medium", "none"].map((effort) => ({ file, effort })));
    let prompts;

    beforeAll(async () => {
      const job = cases.map(({ file, effort }) => ({
        template: readCorpus("model-templates", file),
        variables: variablesFor(file, effort),
      }));
      prompts = await runPythonJob(paths.vllm, "vllm/render_templates.py", job);
    }, 120_000);

    it.each(cases)("in $file, at the effort $effort", async (each) => {
      const { promptFor, engine } = await startRealTemplate(each.file);
      await promptFor({
        instructions: INSTRUCTIONS,
        input: inputAfterLoop(),
        tools: each.file === DEEPSEEK_V3 ? [] : LOOP.tools,
        reasoning: { effort: each.effort },
      });
      expect(engine.promptText).toBe(prompts[cases.indexOf(each)]);
    });
  });
});
