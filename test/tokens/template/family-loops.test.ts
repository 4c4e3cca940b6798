import { describe, expect, it } from "vitest";
import { FAMILIES } from "../../../src/formats/families/registry.ts";
import { pairsOf } from "../../families/read.ts";
import { CALLS, TOOLS, WRITERS } from "../../families/samples.ts";
import { callsOf, output, textOf, typesOf } from "../../support/items.ts";
import { markersOf, reasoningOf, startFamilyModel } from "../../support/tokens/family-models.ts";
import { forcedCall, LOOK } from "../../support/tokens/forced-calls.ts";
import { outline, plainIds } from "../../support/tokens/small-model.ts";

describe.each(FAMILIES)("a token-level model of the family $name", ({ name, ...family }) => {
  const end = family.endOfTurn?.at(-1) ?? "<|im_end|>";

  it("runs a tool loop with reasoning", async () => {
    const { callsign, engine } = await startFamilyModel(name);
    const calls = [...CALLS["values of every type"], ...CALLS["code in a string"]];
    const [opener = "", closer = ""] = family.answerTags ?? [];
    engine.answer(
      `${reasoningOf(name, "I must edit.")}${WRITERS[name](calls)}${end}`,
      `${reasoningOf(name, "It worked.")}${opener}Done.${closer}${end}`,
    );

    const { response: asked } = await callsign.stream({ input: "Edit it.", tools: TOOLS });
    expect(typesOf(asked.output)).toEqual(["reasoning", "function_call", "function_call"]);
    expect(textOf(asked, "reasoning")).toBe("I must edit.");
    expect(pairsOf(callsOf(asked))).toEqual(calls);

    const input = callsOf(asked).map(({ call_id }, at) => output(call_id, `Result ${at}`));
    const answered = await callsign.create({ previous_response_id: asked.id, input, tools: TOOLS });
    expect(outline(answered)).toEqual(["think: It worked.", "say: Done."]);
    expect(engine.promptText).toMatch(/I must edit\..*"007".*Result 0.*Result 1/s);
    expect(engine.generations).toHaveLength(2);
  });

  it.each([
    ["as markers under GBNF", "llamacpp-completion", (text) => text],
    ["in ordinary tokens under a structural tag", "vllm-completions", plainIds],
  ])("makes a forced call whose tags come %s", async (_, protocol, encode) => {
    const { hear, engine } = await startFamilyModel(name, { protocol });
    const says = reasoningOf(name, "Hm.") + forcedCall(name, "look", { q: "pears" });
    const response = await hear(encode(says), { tools: [LOOK], tool_choice: "required" });

    expect(engine.last.constraint).toContain("look");
    expect(typesOf(response.output)).toEqual(["reasoning", "function_call"]);
    expect(pairsOf(callsOf(response))).toEqual([["look", { q: "pears" }]]);
  });

  it("is shown its markers as text if a user spells them", async () => {
    const { hear, engine, tokenizer } = await startFamilyModel(name);
    const spelt = markersOf(name).join("") + WRITERS[name](CALLS["one call"]);
    await hear("Yes.", { input: spelt });

    expect(engine.promptText).toContain(spelt);
    expect(tokenizer.markersIn(engine.last.prompt).join("")).toBe(
      "<s><|im_start|><|im_end|><|im_start|>",
    );
  });
});
