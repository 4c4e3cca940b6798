import { describe, expect, it } from "vitest";
import { startWatched } from "../api/watched.ts";
import { textReply } from "../support/chat-frames.ts";
import { status } from "../support/engine.ts";
import { HISTORIES } from "../support/histories.ts";
import { assistant, typesOf, user } from "../support/items.ts";
import { message, replyOf } from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";
import { final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const effort = (level) => ({ type: "configuration_update", reasoning: { effort: level } });
const FORMAT = { type: "json_schema", name: "sky", schema: { type: "object" } };
const AS_JSON = { type: "configuration_update", text: { format: FORMAT } };
const AS_TEXT = { type: "configuration_update", text: { format: { type: "text" } } };
const reasoning = { effort: "low" };
const COMPACT = [{ type: "compaction", compact_threshold: 1 }];
const OLD = [
  effort("medium"),
  user("a"),
  assistant("b"),
  AS_JSON,
  user("c"),
  assistant("d"),
  effort("high"),
];

const settingsOf = ({ body }) => [body.reasoning_effort, body.response_format?.type];

describe("a configuration update", () => {
  it.each(HISTORIES)(
    "holds on a Chat upstream until it is replaced, in $history",
    async ({ begin }) => {
      const { callsign, engine } = await startWatched({}, [textReply("{}")]);
      const turn = await begin(callsign);
      for (const updates of [[], [effort("high")], [AS_JSON], [], [AS_TEXT, effort("medium")]]) {
        await turn({ input: [...updates, user("Hi")], reasoning });
      }

      expect(engine.requests.map(settingsOf)).toEqual([
        ["low", undefined],
        ["high", undefined],
        ["high", "json_schema"],
        ["high", "json_schema"],
        ["medium", undefined],
      ]);
      expect(await callsign.repairs()).toEqual({});
    },
  );

  it("sets the effort in a Harmony prompt", async () => {
    const { callsign, engine } = await startWithTokens([final("Yes.")]);
    await callsign.create({ input: [effort("high"), user("Hi")], reasoning });
    expect(engine.promptText).toContain("Reasoning: high");
  });

  it.each([
    [true, ["configuration_update", "message"], "low"],
    [false, ["message"], "high"],
  ])(
    "with hosted_tools %s reaches a Responses upstream as %j, at effort %s",
    async (hosted_tools, types, sent) => {
      const { callsign, engine } = await startResponses([replyOf(message())], {
        upstream: { hosted_tools },
      });
      await callsign.create({ input: [effort("high"), user("Hi")], reasoning });
      expect([typesOf(engine.lastBody.input), engine.lastBody.reasoning.effort]).toEqual([
        types,
        sent,
      ]);
    },
  );

  it("outlasts a compaction, and does not bend its summary", async () => {
    const { callsign, engine } = await startWatched({}, [
      textReply("The summary."),
      textReply("{}"),
    ]);
    const { id } = await callsign.create({
      input: [...OLD, user("e")],
      context_management: COMPACT,
    });
    await callsign.create({ previous_response_id: id, input: "f" });

    expect(engine.requests.map(settingsOf)).toEqual([
      [undefined, undefined],
      ["high", "json_schema"],
      ["high", "json_schema"],
    ]);
  });

  it("is merged with the others by a compaction", async () => {
    const { callsign, engine } = await startResponses([replyOf(message("{}"))]);
    await callsign.create({
      input: [...OLD, user("e"), assistant("f"), user("g")],
      context_management: COMPACT,
    });
    expect(engine.lastBody.input).toMatchObject([
      { ...effort("high"), ...AS_JSON },
      { role: "user" },
      { role: "user" },
    ]);
  });

  it("outlasts truncation", async () => {
    const overflow = status(400, { error: { code: "context_length_exceeded", message: "Long." } });
    const { callsign, engine } = await startResponses([overflow, replyOf(message())]);
    await callsign.create({
      input: [effort("high"), user("a"), assistant("b"), user("c")],
      truncation: "auto",
    });
    expect(typesOf(engine.lastBody.input)).toEqual(["configuration_update", "message"]);
  });

  it.each([
    [[effort("huge"), user("Hi")], "input[0].reasoning.effort"],
    [[{ ...AS_JSON, text: { format: { type: "yaml" } } }, user("Hi")], "input[0].text.format.type"],
    [[effort("high")], "input"],
  ])("is a 400 in %j, which names %s", async (input, param) => {
    const { refusedTurn } = await startWatched();
    expect(await refusedTurn({ input })).toMatchObject({ status: 400, param });
  });
});
