import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, finish, say, textReply, think } from "../support/chat-frames.ts";
import { callsOf, output, textOf, typesOf, WEATHER } from "../support/items.ts";

/** `mode` may go on to give the tag's name. */
function start(mode, answers) {
  const [think_tags, think_tag_name = "think"] = mode.split(" ");
  return startWithEngine(answers, {
    upstream: { think_tags, think_tag_name, accept_empty_reply: true },
  });
}

describe("think tags", () => {
  it.each([
    ["off", "<think>a</think>b", "", "<think>a</think>b"],
    ["leading", "<think>a</think>b", "a", "b"],
    ["leading", "\n<think>\na < c\n</think>\n\nb", "\na < c\n", "b"],
    ["leading", "<think>\n\n</think>\n\nb", "", "b"],
    ["leading", "<reasoning>a</reasoning>b", "", "<reasoning>a</reasoning>b"],
    ["leading thought", "<thought>a</think></thought>b", "a</think>", "b"],
    ["leading reasoning", "<reasoning>a</reasoning><reasoning>c</reasoning>b", "ac", "b"],
    ["leading", "<think>a</think><think> opens a thought", "a", "<think> opens a thought"],
    ["leading", "Write <think>a</think>", "", "Write <think>a</think>"],
    ["leading", "a</think>b", "", "a</think>b"],
    ["leading", " <thi", "", " <thi"],
    ["leading", "<think>a</thi", "a</thi", ""],
    ["inside", "a</think>b</think>", "a", "b</think>"],
    ["inside", "<think>a</think>b", "a", "b"],
    ["inside", "<b>a</think>b", "<b>a", "b"],
  ])("in the mode %s split %j the same wherever it is cut", async (mode, text, thought, said) => {
    const { callsign, engine } = await start(mode, []);
    const halves = [...text].map((_, at) => [text.slice(0, at), text.slice(at)]);

    for (const pieces of [[...text], ...halves]) {
      engine.answer([...pieces.map(say), ...finish()]);
      const { response } = await callsign.stream({ input: "Hi", store: false });
      expect([textOf(response, "reasoning"), textOf(response)], `${pieces}`).toEqual([
        thought,
        said,
      ]);
    }
  });

  it("are not looked for once the engine has parsed the reasoning itself", async () => {
    const { callsign } = await start("inside", [[think("a"), ...textReply("b")]]);
    const response = await callsign.create({ input: "Hi" });
    expect([textOf(response, "reasoning"), textOf(response)]).toEqual(["a", "b"]);
  });

  it("never turn reasoning that was cut into an answer", async () => {
    const { callsign } = await start("leading", [[say("<think>a"), ...finish("length")]]);
    const { response } = await callsign.stream({ input: "Hi" });
    expect(response.output).toMatchObject([{ type: "reasoning", status: "incomplete" }]);
  });

  it("go back as tags within the tool loop", async () => {
    const answers = [[say("<think>a</think>\n\n"), ...callReply("Paris")], textReply()];
    const { callsign, engine } = await start("leading", answers);
    const asked = await callsign.create({ input: "Hi", tools: [WEATHER] });
    expect(typesOf(asked.output)).toEqual(["reasoning", "function_call"]);

    await callsign.create({
      previous_response_id: asked.id,
      input: [output(callsOf(asked)[0].call_id)],
    });
    expect(engine.lastBody.messages[1].content).toBe("<think>a</think>\n\n");
  });
});
