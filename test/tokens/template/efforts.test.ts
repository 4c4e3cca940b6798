import { describe, expect, it } from "vitest";
import { startSmallModel } from "../../support/tokens/small-model.ts";

/** A template that shows its switches, and raises on any effort but these. */
const taking = (efforts) =>
  `{% if reasoning_effort is defined and reasoning_effort not in ${JSON.stringify(efforts)} %}` +
  "{{ raise_exception('No such effort') }}{% endif %}" +
  "{{ enable_thinking }} {{ reasoning_effort | default('-') }}";

describe("a template that raises on an effort", () => {
  it.each([
    [["low", "medium", "xhigh"], "medium", "true medium", undefined],
    [["low", "medium", "xhigh"], "high", "true xhigh", 1],
    [["low", "medium", "xhigh"], "minimal", "true low", 1],
    [["low", "medium", "xhigh"], "none", "false low", 1],
    [["none", "high"], "minimal", "true high", 1],
    [["deep"], "high", "true -", 1],
  ])("and takes %j is rendered for %s with %s", async (efforts, effort, prompt, repairs) => {
    const { callsign, engine } = await startSmallModel(["Yes."], { template: taking(efforts) });
    await callsign.create({ input: "Hi", reasoning: { effort } });

    expect(engine.promptText).toBe(prompt);
    expect((await callsign.repairs()).effort_changed).toBe(repairs);
  });

  it("refuses one that the client gave it directly", async () => {
    const { callsign } = await startSmallModel(["Yes."], { template: taking(["low"]) });
    const chat_template_kwargs = { reasoning_effort: "high" };
    const { status, error } = await callsign.attempt({ input: "Hi", chat_template_kwargs });

    expect(status).toBe(400);
    expect(error.message).toContain("No such effort");
  });
});
