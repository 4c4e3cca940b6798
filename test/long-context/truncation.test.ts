import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { raw, status, toSse } from "../support/engine.ts";
import { assistant, call, output, user } from "../support/items.ts";
import { final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const RULES = { role: "developer", content: "Rules" };
const round = (id) => [call(id), output(id, `Result ${id}`)];
const turn = (id) => [user(`Question ${id}`), ...round(id), assistant(`Answer ${id}`)];

/** An engine whose window holds so many messages. */
async function start(window) {
  const overflow = status(400, {
    error: { code: "context_length_exceeded", message: "Too long." },
  });
  const answer = (response, { messages }) =>
    (messages.length > window ? overflow : raw(toSse(textReply())))(response);
  const { callsign, engine } = await startWithEngine([answer]);
  return {
    callsign,
    engine,
    sent: () =>
      engine.lastBody.messages.map(
        ({ content, tool_calls }) => content ?? `Call ${tool_calls[0].id}`,
      ),
  };
}

describe("truncation: auto", () => {
  const input = [RULES, ...["a", "b", "c"].flatMap(turn), user("Last")];

  it("drops the oldest whole turns from the prompt, and nothing from the store", async () => {
    const { callsign, sent } = await start(8);
    const { response } = await callsign.stream({ input, truncation: "auto" });

    expect(sent()).toEqual(["Rules", "Question c", "Call c", "Result c", "Answer c", "Last"]);
    expect((await callsign.repairs()).history_truncated).toBeGreaterThan(0);
    expect((await callsign.get(`/v1/responses/${response.id}/input_items`)).data).toHaveLength(
      input.length,
    );
  });

  it("drops the first rounds of one long tool loop, and keeps its question", async () => {
    const { callsign, sent } = await start(4);
    await callsign.create({
      input: [RULES, user("Task"), ...[..."abcdef"].flatMap(round)],
      truncation: "auto",
    });
    expect(sent()).toEqual(["Rules", "Task", "Call f", "Result f"]);
  });

  it("never parts a call from an output that came after a later message", async () => {
    const { callsign, sent } = await start(2);
    await callsign.create({
      input: [user("Old"), call("a"), user("New"), output("a")],
      truncation: "auto",
    });
    expect(sent()).toEqual(["New"]);
  });

  it("still fails when what must stay does not fit", async () => {
    const { callsign } = await start(1);
    expect((await callsign.attempt({ input, truncation: "auto" })).error.code).toBe(
      "context_length_exceeded",
    );
  });

  it.each([undefined, "disabled"])("is not what %s does", async (truncation) => {
    const { callsign, engine } = await start(8);
    expect((await callsign.attempt({ input, truncation })).error.code).toBe(
      "context_length_exceeded",
    );
    expect(engine.requests).toHaveLength(1);
  });

  it("fits a token-level prompt before the engine is called", async () => {
    const { callsign, engine } = await startWithTokens([final("Hi")], { model: { window: 150 } });
    await callsign.create({ input, truncation: "auto" });
    expect(engine.generations).toHaveLength(1);
    expect(engine.promptText).toMatch(
      /Rules<\|end\|><\|start\|>user<\|message\|>Question c.*Last/s,
    );
  });
});
