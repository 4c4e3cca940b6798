import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, finish, say, textReply, think } from "../support/chat-frames.ts";
import { raw, status, toSse } from "../support/engine.ts";
import {
  assistant,
  call,
  callsOf,
  idsOf,
  output,
  textOf,
  typesOf,
  user,
  WEATHER,
} from "../support/items.ts";
import { final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const TRIGGER = { type: "compaction_trigger" };
const RULES = { role: "developer", content: "Be brief." };
const HISTORY = [
  RULES,
  user("Oslo?"),
  call("a"),
  output("a", "OLD RESULT"),
  assistant("OLD ANSWER"),
  user("Thanks"),
];
const SUMMARY = expect.stringMatching(/summary below.*\n\nTHE SUMMARY$/s);
const OVERFLOW = status(400, { error: { message: "This model's maximum context length is 10." } });

const asksForSummary = ({ messages }) => messages.at(-1).content.includes("Write that summary");
const contentsOf = ({ lastBody }) => lastBody.messages.map(({ content }) => content);

/** The engine summarises when it is asked to, and otherwise answers as given. */
async function start(settings, answer = textReply("NEW ANSWER")) {
  const summary = [think("Hm."), ...textReply("THE SUMMARY")];
  const route = (response, body) => raw(toSse(asksForSummary(body) ? summary : answer))(response);
  const { callsign, engine } = await startWithEngine([route], settings);
  const compact = (body) =>
    callsign.post("/v1/responses/compact", { model: "test-model", ...body });
  return { callsign, engine, compact };
}

describe("POST /v1/responses/compact", () => {
  it("gives the user's messages and a sealed summary, which then stand for the history", async () => {
    const { callsign, engine, compact } = await start();
    const compacted = await compact({
      input: HISTORY,
      tools: [WEATHER],
      max_output_tokens: 1,
      text: { format: { type: "json_object" } },
    });

    expect(compacted).toMatchObject({ object: "response.compaction", usage: { total_tokens: 15 } });
    expect(compacted.output).toMatchObject([
      { role: "user" },
      { role: "user" },
      { type: "compaction", id: expect.stringMatching(/^cmp_/) },
    ]);
    expect(JSON.stringify(compacted)).not.toContain("SUMMARY");
    expect(contentsOf(engine)).toContain("OLD RESULT");
    expect(Object.keys(engine.lastBody)).toEqual(["model", "messages", "stream", "stream_options"]);
    expect((await callsign.request("GET", `/v1/responses/${compacted.id}`)).status).toBe(404);

    await callsign.create({ input: [...compacted.output, user("And now?")] });
    expect(contentsOf(engine)).toEqual(["Be brief.", "Oslo?", "Thanks", SUMMARY, "And now?"]);
  });

  it("compacts a stored chain, whose window then lasts through a new chain", async () => {
    const { callsign, engine, compact } = await start();
    const { id } = await callsign.create({ input: HISTORY });
    const { output: window } = await compact({ previous_response_id: id });

    const first = await callsign.create({ input: [...window, user("One")] });
    await callsign.create({ previous_response_id: first.id, input: "Two" });
    expect(contentsOf(engine)).toEqual([
      "Be brief.",
      "Oslo?",
      "Thanks",
      SUMMARY,
      "One",
      "NEW ANSWER",
      "Two",
    ]);
  });

  it("keeps only as many of the user's messages as leave room", async () => {
    const { compact } = await start();
    const { output: window } = await compact({
      input: [user("Old"), user("x".repeat(100_000)), user("New")],
    });
    expect(window.map(({ content }) => content?.[0].text)).toEqual(["New", undefined]);
  });

  it("reads a history that does not fit in halves, and leaves none of it out", async () => {
    const { engine, compact } = await start();
    const read = [];
    engine.answer((response, { messages }) => {
      if (messages.length > 6) return OVERFLOW(response);
      read.push(...messages.map(({ content }) => content).filter((text) => /^\d+$/.test(text)));
      return raw(toSse(textReply(`Up to ${read.at(-1)}`)))(response);
    });
    const numbers = Array.from({ length: 12 }, (_, at) => `${at}`);
    const { usage } = await compact({
      input: [RULES, ...numbers.map((text, at) => (at % 2 ? assistant : user)(text))],
    });

    expect(read).toEqual(numbers);
    expect(contentsOf(engine).slice(0, 2)).toEqual([
      "Be brief.",
      expect.stringContaining("Up to 8"),
    ]);
    expect(usage.total_tokens).toBe(4 * 15);
  });

  it.each([
    ["is empty", [think("Hm."), ...finish()], 502],
    ["is cut", [say("Half a summ"), ...finish("length")], 400],
    ["is a call", callReply("Oslo"), 502],
    ["cannot be asked for", OVERFLOW, 400],
  ])("fails when the summary %s", async (_, answer, code) => {
    const { callsign } = await startWithEngine([answer]);
    const reply = await callsign.request("POST", "/v1/responses/compact", {
      model: "m",
      input: HISTORY,
    });
    expect(reply.status).toBe(code);
  });

  it("works at token level", async () => {
    const { callsign, engine } = await startWithTokens([final("THE SUMMARY")]);
    const { output: window } = await callsign.post("/v1/responses/compact", {
      model: "m",
      input: HISTORY,
    });
    await callsign.create({ input: window });
    expect(engine.promptText).toContain("THE SUMMARY<|end|>");
    expect(engine.promptText).not.toContain("OLD");
  });
});

describe("a compaction_trigger", () => {
  it("is answered by the item alone, which follows the messages that the client keeps", async () => {
    const { callsign, engine } = await start();
    const { response } = await callsign.stream({
      input: [...HISTORY, TRIGGER],
      tools: [WEATHER],
      store: false,
    });
    expect([response.status, typesOf(response.output)]).toEqual(["completed", ["compaction"]]);

    const { id: _, ...withoutId } = response.output[0];
    await callsign.create({ input: [{ ...RULES, id: "msg_anew" }, user("Kept"), withoutId] });
    expect(contentsOf(engine)).toEqual(["Be brief.", "Kept", SUMMARY]);
  });

  it("must come last", async () => {
    const { callsign } = await start();
    expect((await callsign.attempt({ input: [TRIGGER, user("Hi")] })).error.param).toBe("input[0]");
  });

  it.each(["chain", "conversation"])(
    "ends what is loaded of a %s, whose items stay",
    async (kind) => {
      const { callsign, engine } = await start({
        limits: { history_bytes: 5000, context_items: 9 },
      });
      const conversation =
        kind === "conversation" ? (await callsign.post("/v1/conversations", {})).id : undefined;
      let last;
      async function turn(input) {
        last = await callsign.create({
          input,
          conversation,
          previous_response_id: conversation ? undefined : last?.id,
        });
        return last;
      }

      const first = await turn([RULES, user("x".repeat(3000))]);
      for (const round of [1, 2, 3]) {
        await turn([TRIGGER]);
        await turn([user(`${round}`.repeat(3000))]);
      }
      expect(contentsOf(engine)).toEqual(["Be brief.", SUMMARY, "3".repeat(3000)]);
      expect((await callsign.get(`/v1/responses/${first.id}/input_items`)).data).toHaveLength(2);
    },
  );
});

describe("context_management", () => {
  const context_management = [{ type: "compaction", compact_threshold: 1000 }];
  const LONG = [RULES, user("x".repeat(5000)), assistant("OLD ANSWER")];

  it.each([
    ["below its threshold", HISTORY],
    ["when there is nothing but the question", [user("x".repeat(5000))]],
  ])("does nothing %s", async (_, input) => {
    const { callsign, engine } = await start();
    const response = await callsign.create({ input, context_management });
    expect([typesOf(response.output), engine.requests.length]).toEqual([["message"], 1]);
  });

  it("compacts first, answers the question word for word, and sums the usage", async () => {
    const { callsign, engine } = await start();
    const { response } = await callsign.stream({
      input: [...LONG, user("QUESTION")],
      context_management,
    });

    expect([typesOf(response.output), textOf(response), response.usage.total_tokens]).toEqual([
      ["compaction", "message"],
      "NEW ANSWER",
      30,
    ]);
    expect(contentsOf(engine)).toEqual(["Be brief.", SUMMARY, "QUESTION"]);
    expect(idsOf((await callsign.get(`/v1/responses/${response.id}`)).output)).toEqual(
      idsOf(response.output),
    );
  });

  it.each(["a chain", "a whole replay", "a pruned replay"])(
    "carries a tool loop on in %s",
    async (way) => {
      const { callsign, engine } = await start({}, callReply("Rome"));
      const input = [...LONG, user("Oslo?"), call("a"), output("a", "LAST RESULT")];
      const first = await callsign.create({ input, tools: [WEATHER], context_management });
      const before = engine.lastBody.messages;

      const result = output(callsOf(first)[0].call_id, "NEXT RESULT");
      const replayed = [...(way === "a whole replay" ? input : []), ...first.output, result];
      const history =
        way === "a chain"
          ? { previous_response_id: first.id, input: [result] }
          : { input: replayed };
      const second = await callsign.create({ ...history, tools: [WEATHER], context_management });

      expect(typesOf(second.output)).toEqual(["function_call"]);
      expect(contentsOf(engine)).toEqual([
        "Be brief.",
        SUMMARY,
        null,
        "LAST RESULT",
        null,
        "NEXT RESULT",
      ]);
      expect(engine.lastBody.messages.slice(0, before.length)).toEqual(before);
    },
  );

  it("still retries the answer after the item has been streamed", async () => {
    const { callsign, engine } = await start();
    engine.answer(textReply("THE SUMMARY"), status(500, "Oops"), textReply("NEW ANSWER"));
    const { response } = await callsign.stream({
      input: [...LONG, user("QUESTION")],
      context_management,
    });
    expect([response.status, typesOf(response.output)]).toEqual([
      "completed",
      ["compaction", "message"],
    ]);
  });
});

describe("a compaction item that cannot be unsealed", () => {
  const keys = ["one", "two"].map((key) => ({ key, tenant: key }));

  it.each(["another tenant's", "changed", "foreign", "empty", "a reasoning item's"])(
    "is a 400 when it is %s",
    async (kind) => {
      const { callsign, engine, compact } = await start({ keys }, [think("Hm."), ...textReply()]);
      const item = (await compact({ input: HISTORY })).output.at(-1);
      const [reasoning] = (await callsign.create({ input: "Hi" })).output;
      const encrypted_content = {
        "another tenant's": item.encrypted_content,
        changed: item.encrypted_content.replace(/(?<=.{40})./, (letter) =>
          letter === "A" ? "B" : "A",
        ),
        foreign: "gAAAAAB",
        "a reasoning item's": reasoning.encrypted_content.replace("cs1.", "cc1."),
      }[kind];
      const client = callsign.withKey(kind === "another tenant's" ? "two" : "one");
      const items = [{ ...item, encrypted_content }, user("Hi")];

      const replies = [
        await client.attempt({ input: items }),
        await client.request("POST", "/v1/conversations", { items }),
      ];
      expect(replies.map(({ status, error }) => [status, error.param])).toEqual([
        [400, "input"],
        [400, "items"],
      ]);
      expect(replies[0].error.message).toContain(item.id);
      expect(engine.requests).toHaveLength(2);
    },
  );

  it("is not what a message with such an id is taken for", async () => {
    const { callsign, engine } = await start();
    const { id } = await callsign.create({
      input: [user("First"), { ...user("Second"), id: "cmp_1" }],
    });
    await callsign.create({ previous_response_id: id, input: "Third" });
    expect(contentsOf(engine)).toEqual(["First", "Second", "NEW ANSWER", "Third"]);
  });
});
