import { describe, expect, it } from "vitest";
import { createMessage, text, toolResult, WEATHER_TOOL } from "../../../test/support/messages.ts";
import { HERMES, type Syntax } from "./syntaxes.ts";
import { connect, filler, type Target } from "./target.ts";

const PREFILL = "The sky is";
const QUESTION = { role: "user", content: "How is the sky?" };
const ENDS_IN_PREFILL = expect.stringMatching(/The sky is$/);
const ASKS = expect.stringContaining("Begin your reply");

interface Route {
  protocol: string;
  /**
   * What the engine's Chat route does with a prefill. It has "misread" one if it takes the
   * continuation for reasoning, and "ignored" one if it begins a new message.
   */
  chatPrefill?: "continued" | "misread" | "ignored";
}

const promptsOf = ({ requests }) => requests.map(({ prompt }) => prompt);
const answerOf = ({ content }) => content.map((block) => block.text ?? "").join("");

/** What Anthropic's Messages API can ask of a turn, and the Responses API cannot. */
export function describeMessageOptions(
  { protocol, chatPrefill = "continued" }: Route,
  syntax: Syntax,
  target: () => Target,
): void {
  const prefill = { chat: chatPrefill, responses: "asked" }[protocol] ?? "continued";

  async function start(settings = {}) {
    const { upstream, ...rest } = target();
    const { callsign, model, script } = await connect({
      ...rest,
      upstream: { ...upstream, ...settings },
    });
    const ask = (body) =>
      createMessage(callsign, { model, max_tokens: 200, stream: true, ...body });
    return { script, ask };
  }

  describe(`Messages by ${protocol}`, () => {
    const prefilled = [QUESTION, { role: "assistant", content: PREFILL }];
    const asked = syntax.answer(`${PREFILL} clear.`);

    if (prefill === "continued") {
      it("continues a prefill", async () => {
        const { script, ask } = await start();
        script.say(" clear.");

        expect(answerOf(await ask({ messages: prefilled }))).toBe(" clear.");
        expect(promptsOf(script)).toEqual([ENDS_IN_PREFILL]);
      });
    } else if (prefill === "asked") {
      it("asks the model to begin with a prefill", async () => {
        const { script, ask } = await start();
        script.say(asked);

        expect(answerOf(await ask({ messages: prefilled }))).toBe(" clear.");
        expect(promptsOf(script)).toEqual([ASKS]);
      });
    } else {
      it(`asks the model to begin with a prefill that the engine has ${prefill}`, async () => {
        const { script, ask } = await start();
        script.say([prefill === "misread" ? " wrong." : syntax.answer("Wrong."), asked]);

        expect(answerOf(await ask({ messages: prefilled }))).toBe(" clear.");
        expect(promptsOf(script)).toEqual([expect.stringContaining(PREFILL), ASKS]);
      });
    }

    if (prefill === "misread") {
      it("continues a prefill if thinking is disabled", async () => {
        const { script, ask } = await start();
        script.say(" clear.");

        const message = await ask({ messages: prefilled, thinking: { type: "disabled" } });
        expect(answerOf(message)).toBe(" clear.");
        expect(promptsOf(script)).toEqual([ENDS_IN_PREFILL]);
      });
    }

    it("ends an answer at a stop sequence that its reasoning holds too", async () => {
      const { script, ask } = await start();
      script.say(syntax.answer(`Clear, you see${filler(100)}`));

      const message = await ask({ messages: [QUESTION], stop_sequences: [" see", "\n\n"] });
      expect(answerOf(message).trim()).toBe("Clear, you");
      expect(message).toMatchObject({ stop_reason: "stop_sequence", stop_sequence: " see" });
      expect(message.usage.input_tokens).toBeGreaterThan(0);
      expect(message.usage.output_tokens).toBeGreaterThan(0);
    });

    // Qwen3's template drops reasoning at a user message, and a Responses route has no remedy.
    if (syntax !== HERMES || protocol === "responses") return;

    it("keeps a loop's reasoning and its prompt's prefix when text follows the results", async () => {
      const { script, ask } = await start(
        protocol === "chat" ? { text_after_results: "result" } : {},
      );
      script.say(syntax.calls({ name: "get_weather", arguments: { city: "Paris" } }));

      const messages: object[] = [QUESTION];
      for (const reminder of ["First reminder.", "Second reminder.", "Never sent."]) {
        const thinking = { type: "adaptive" };
        const { content } = await ask({ messages, tools: [WEATHER_TOOL], thinking });
        const results = [toolResult(content.at(-1).id), text(reminder)];
        messages.push({ role: "assistant", content }, { role: "user", content: results });
      }

      const [first, second, third] = promptsOf(script);
      expect(third).toMatch(/Let me see.*First reminder.*Let me see.*Second reminder/s);
      expect(second.slice(0, first.length)).toBe(first);
      expect(third.slice(0, second.length)).toBe(second);
    });
  });
}
