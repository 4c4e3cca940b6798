import { describe, expect, it } from "vitest";
import { callsOf, output, textOf, tool, user, WEATHER } from "../../../test/support/items.ts";
import type { Syntax } from "./syntaxes.ts";
import { connect, filler, parseCalls, type Target } from "./target.ts";

const PARIS = { name: "get_weather", arguments: { city: "Paris" } };
const TOKYO = { name: "get_weather", arguments: { city: "Tokyo" } };
const ANSWER = "It is sunny 🌞.";
const QUESTION = { input: "Weather in Paris?", tools: [WEATHER] };

const ALARM = tool("set_alarm", { hour: { type: "integer" } });
const ALARM_CALL = { name: "set_alarm", arguments: { hour: 7 } };

const SKY = {
  type: "object",
  properties: { sky: { enum: ["clear"] } },
  required: ["sky"],
  additionalProperties: false,
};

/** The turns that every way to a real engine must get right. */
export function describeTurns(title: string, syntax: Syntax, target: () => Target): void {
  describe(title, () => {
    it.each([1, 5])("runs a tool loop, with %i tokens to a step", async (tokensPerStep) => {
      const { script, ask } = await connect(target());
      script.say([syntax.calls(PARIS), syntax.answer(ANSWER)], { tokensPerStep });

      const asked = await ask(QUESTION);
      expect(parseCalls(asked)).toEqual([PARIS]);
      expect(textOf(asked, "reasoning").trim()).toBe(syntax.reasoning ?? "");
      expect(textOf(asked).trim()).toBe("");

      const input = [output(callsOf(asked)[0].call_id, "25 degrees")];
      const answered = await ask({ ...QUESTION, previous_response_id: asked.id, input });
      expect(answered.status).toBe("completed");
      expect(textOf(answered).trim()).toBe(ANSWER);

      const history = `Weather in Paris.*${syntax.reasoning ?? ""}.*get_weather.*Paris.*25 degrees`;
      expect(script.requests[1].prompt).toMatch(new RegExp(history, "s"));
    });

    it("takes a replayed history, and a question after its answer", async () => {
      const { script, ask } = await connect(target());
      script.say([syntax.calls(PARIS), syntax.answer(ANSWER)]);
      const input = [user(QUESTION.input)];
      const request = { ...QUESTION, instructions: "Be brief.", store: false, input };

      const asked = await ask(request);
      input.push(...asked.output, output(callsOf(asked)[0].call_id, "25 degrees"));
      input.push(...(await ask(request)).output, user("And tomorrow?"));

      expect((await ask(request)).status).toBe("completed");
      expect(script.requests[2].prompt).toMatch(/Be brief.*25 degrees.*sunny 🌞.*And tomorrow/su);
    });

    if (syntax.makesParallelCalls) {
      it("shows the model the outputs of parallel calls in the order of the calls", async () => {
        const { script, ask } = await connect(target());
        script.say([syntax.calls(PARIS, TOKYO), syntax.answer(ANSWER)], { tokensPerStep: 5 });

        const asked = await ask(QUESTION);
        expect(parseCalls(asked)).toEqual([PARIS, TOKYO]);

        const [paris, tokyo] = callsOf(asked);
        const input = [output(tokyo.call_id, "9 degrees"), output(paris.call_id, "25 degrees")];
        await ask({ ...QUESTION, previous_response_id: asked.id, input });
        expect(script.requests[1].prompt).toMatch(/Paris.*Tokyo.*25 degrees.*9 degrees/s);
      });

      it("releases one call when parallel calls are off", async () => {
        const { script, ask } = await connect(target());
        script.say(syntax.calls(PARIS, TOKYO));
        expect(parseCalls(await ask({ ...QUESTION, parallel_tool_calls: false }))).toEqual([PARIS]);
      });
    }

    it.each([
      ["required", "required"],
      ["named", { type: "function", name: "set_alarm" }],
    ])("reads a call that is %s", async (_, tool_choice) => {
      const { script, ask } = await connect(target());
      script.say(syntax.calls(ALARM_CALL));

      const response = await ask({ input: "Wake me", tools: [WEATHER, ALARM], tool_choice });
      expect(response.status).toBe("completed");
      expect(parseCalls(response)).toEqual([ALARM_CALL]);
    });

    it("has the engine hold an answer to a schema that the model would break", async () => {
      const { script, ask } = await connect(target());
      script.say(syntax.jsonAnswer('{"sky": "grey"}'));

      const format = { type: "json_schema", name: "sky", strict: true, schema: SKY };
      const response = await ask({ input: "How is the sky?", text: { format } });
      expect(response.status).toBe("completed");
      expect(JSON.parse(textOf(response))).toEqual({ sky: "clear" });
    });

    it("reports the length of the prompt that the model saw", async () => {
      const { script, ask } = await connect(target());
      script.say(syntax.answer(ANSWER));
      expect((await ask(QUESTION)).usage.input_tokens).toBe(script.requests[0].promptTokens);
    });

    it("reports a prompt that is longer than the window as an overflow", async () => {
      const { attempt, window } = await connect(target());
      expect(await attempt({ input: filler(window) })).toMatchObject({
        status: 400,
        error: { code: "context_length_exceeded" },
      });
    });

    it("drops the oldest turn of such a prompt, when the client allows it", async () => {
      const { script, ask, window } = await connect(target());
      script.say(syntax.answer(ANSWER));
      const input = [user(filler(window)), { role: "assistant", content: "Noted." }, user("Well?")];

      expect((await ask({ input, truncation: "auto" })).status).toBe("completed");
      expect(script.requests.at(-1).prompt).toContain("Well?");
    });
  });
}
