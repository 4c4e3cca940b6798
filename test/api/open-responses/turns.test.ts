import { describe, expect, it } from "vitest";
import { callsReply, say, textReply } from "../../support/chat-frames.ts";
import { raw, status, toSse } from "../../support/engine.ts";
import { assistant, callsOf, textOf, tool, user } from "../../support/items.ts";
import { promptOf } from "../watched.ts";
import { start } from "./start.ts";

/** An engine whose window holds so many messages. */
function windowOf(size) {
  const error = { code: "context_length_exceeded", message: "Too long." };
  return (response, { messages }) =>
    (messages.length > size ? status(400, { error }) : raw(toSse(textReply("Last answer"))))(
      response,
    );
}

describe("under Open Responses, previous_response_id", () => {
  async function startChain(settings) {
    const { callsign, engine } = await start([textReply("A1"), textReply("A2")], settings);
    const first = await callsign.create({ input: "Q1" });
    const second = await callsign.create({ input: "Q2", previous_response_id: first.id });
    const next = (body) =>
      callsign.create({ input: "Q3", previous_response_id: second.id, ...body });
    return { engine, next };
  }

  it("brings back each earlier input and output, ahead of the new input", async () => {
    const { engine, next } = await startChain();
    await next();
    expect(promptOf(engine)).toEqual(["Q1", "A1", "Q2", "A2", "Q3"]);
  });

  it("keeps that order when the history is truncated", async () => {
    const { engine, next } = await startChain();
    engine.answer(windowOf(3));
    await next({ truncation: "auto" });
    expect(promptOf(engine)).toEqual(["Q2", "A2", "Q3"]);
  });

  it("keeps that order when the history is compacted", async () => {
    const { engine, next } = await startChain();
    engine.answer(textReply("THE SUMMARY"), textReply());
    await next({
      context_management: [{ type: "compaction", compact_threshold: 1000 }],
      input: "Q3".repeat(3000),
    });

    expect(JSON.stringify(engine.requests[2].body.messages)).toMatch(/Q1.*A1.*Q2.*A2/);
    expect(promptOf(engine).join()).toMatch(/THE SUMMARY\W+(Q3)+$/);
  });
});

describe("under Open Responses, tool_choice", () => {
  const tools = [tool("read"), tool("erase")];
  const READ = { type: "function", name: "read" };
  const allowed = (mode) => ({ type: "allowed_tools", mode, tools: [READ] });

  const namesOf = (response) => callsOf(response).map(({ name }) => name);
  const offered = ({ body }) => body.tools.map((each) => each.function.name);

  async function choose(tool_choice, ...answers) {
    const { callsign, engine } = await start(answers);
    return { engine, ...(await callsign.stream({ input: "Hi", tools, tool_choice })) };
  }

  it("'required' demands a call of the engine", async () => {
    const { engine, response } = await choose("required", callsReply(["read"]));
    expect([engine.lastBody.tool_choice, namesOf(response)]).toEqual(["required", ["read"]]);
  });

  it("'required' never completes without a call", async () => {
    const { response } = await choose("required", textReply());
    expect([response.status, response.error.code]).toEqual(["failed", "tool_choice_violated"]);
  });

  it("'none' lets no call through", async () => {
    const { response, text } = await choose("none", [say("Hi"), ...callsReply(["read"])]);

    expect([response.status, textOf(response)]).toEqual(["completed", "Hi"]);
    expect(text).not.toContain("function_call");
  });

  it("that names a function gets that call and no other", async () => {
    const { response } = await choose(READ, callsReply(["erase"], ["read"]));
    expect(namesOf(response)).toEqual(["read"]);
  });

  it.each(["auto", "required"])(
    "'allowed_tools' in mode %s shows every tool, and lets only the listed ones be called",
    async (mode) => {
      const { engine, response, events } = await choose(
        allowed(mode),
        callsReply(["erase"], ["read"]),
      );

      expect(engine.requests.map(offered)).toEqual([["read", "erase"]]);
      expect(namesOf(response)).toEqual(["read"]);
      expect(events.filter(({ item }) => item?.name === "erase")).toEqual([]);
    },
  );

  it("'allowed_tools' is still enforced after the engine has been given the list", async () => {
    const { engine, response } = await choose(allowed("auto"), callsReply(["erase"]));

    expect(offered(engine.requests.at(-1))).toEqual(["read"]);
    expect([response.status, namesOf(response)]).toEqual(["failed", []]);
  });
});

describe("under Open Responses, truncation: disabled", () => {
  const body = { input: [user("Q1"), assistant("A1"), user("Q2")], truncation: "disabled" };

  it("sends the engine the whole context", async () => {
    const { callsign, engine } = await start([windowOf(3)]);
    await callsign.create(body);
    expect(promptOf(engine)).toEqual(["Q1", "A1", "Q2"]);
  });

  it("fails on an overflow, and tries nothing shorter", async () => {
    const { callsign, engine } = await start([windowOf(2)]);
    const { status, error } = await callsign.attempt(body);

    expect([status, error.code]).toEqual([400, "context_length_exceeded"]);
    expect(engine.requests).toHaveLength(1);
  });
});
