import { describe, expect, it } from "vitest";
import { startWatched } from "../api/watched.ts";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { status } from "../support/engine.ts";
import { HISTORIES } from "../support/histories.ts";
import { assistant, call, output, tool, typesOf, user, WEATHER } from "../support/items.ts";
import { message, replyOf, weatherCall } from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";
import { startWithSocket } from "../support/socket.ts";

const tools = [{ ...WEATHER, async: true }];
const OSLO = { city: "Oslo" };
const OPEN = { ...call("a", JSON.stringify(OSLO)), async: true };
const PENDING = "will come in a later message";
const COMPACT = [{ type: "compaction", compact_threshold: 1 }];

describe.each(BACKENDS)("an async call on $backend", ({ start, says, calls, promptOf }) => {
  it.each(HISTORIES)("stays open in $history until its output comes", async ({ begin }) => {
    const { callsign, engine } = await start([calls("get_weather", OSLO), says("A coat.")]);
    const turn = await begin(callsign);
    const [made] = (await turn({ input: [user("Weather?")], tools })).output;
    expect(made).toMatchObject({ type: "function_call", async: true });

    await turn({ input: [user("What to pack?")], tools });
    const before = ["Weather?", "get_weather", PENDING, "What to pack?"];
    expect(promptOf(engine)).toMatch(inOrder(...before));

    // The tool need not be declared again.
    await turn({ input: [output(made.call_id, "Sleet.")] });
    expect(promptOf(engine)).toMatch(
      inOrder(...before, "A coat.", "get_weather", "Oslo", "Sleet."),
    );
  });

  it.each([
    ["before its output", [[user("Still there?")], [output("a", "Sleet.")]]],
    ["in the turn of its output", [[output("a", "Sleet.")]]],
  ])("outlasts compactions %s", async (_, inputs) => {
    const { callsign, engine } = await start([says()]);
    let { id } = await callsign.create({ input: [user("Weather?"), OPEN, user("Pack?")] });
    for (const input of inputs) {
      const response = await callsign.create({
        previous_response_id: id,
        input,
        context_management: COMPACT,
      });
      expect(response.output[0].type).toBe("compaction");
      id = response.id;
    }
    expect(promptOf(engine)).toMatch(inOrder("get_weather", "Oslo", "Sleet."));

    await callsign.create({ previous_response_id: id, input: "More" });
    expect(promptOf(engine)).toMatch(inOrder("get_weather", "Oslo", "Sleet.", "More"));
    expect(promptOf(engine)).not.toContain("Pack?");
  });
});

describe("an async call", () => {
  const rolesIn = ({ lastBody }) => lastBody.messages.map(({ role }) => role);

  it("that is answered before the model goes on is an ordinary call", async () => {
    const { callsign, engine } = await startWatched();
    await callsign.create({ input: [user("Hi"), OPEN, assistant("Wait."), output("a")], tools });
    expect(rolesIn(engine)).toEqual(["user", "assistant", "tool"]);
    expect(engine.lastBody.messages[2].content).toBe("sunny");
  });

  it("leaves the earlier prompt as it was when its output comes, for the engine's cache", async () => {
    const { callsign, engine } = await startWatched();
    const { id } = await callsign.create({ input: [user("Hi"), OPEN, user("Pack?")] });
    const before = engine.lastBody.messages;
    await callsign.create({ previous_response_id: id, input: [output("a")] });
    expect(engine.lastBody.messages.slice(0, before.length)).toEqual(before);
  });

  it("may have several outputs, and the model sees them all", async () => {
    const { callsign, engine } = await startWatched();
    await callsign.create({
      input: [user("Hi"), OPEN, output("a", "Sleet."), output("a", "Snow.")],
    });
    expect(JSON.stringify(engine.lastBody.messages)).toMatch(inOrder("Sleet.", "Snow."));
  });

  it("is known by its tool when a client replays it without the field", async () => {
    const { callsign, refusedTurn } = await startWatched();
    const input = [user("Hi"), call("a"), user("Pack?")];
    expect((await callsign.create({ input, tools })).status).toBe("completed");
    expect((await refusedTurn({ input, tools: [WEATHER] })).message).toMatch(/^No tool output/);
  });

  it("does not excuse an ordinary call beside it", async () => {
    const { refusedTurn } = await startWatched();
    const error = await refusedTurn({ input: [user("Hi"), OPEN, call("b", "{}", "other")], tools });
    expect(error.message).toContain("No tool output found for function call b");
  });

  it("may be a custom tool's, in a namespace", async () => {
    const { callsign, engine } = await startWatched({}, [
      callsReply(["jobs__run", { input: "make" }]),
      textReply(),
    ]);
    const run = { type: "custom", name: "run", async: true };
    const request = { tools: [{ type: "namespace", name: "jobs", tools: [run] }] };
    const first = await callsign.create({ ...request, input: "Build" });
    const [{ call_id, ...made }] = first.output;
    expect(made).toMatchObject({ type: "custom_tool_call", namespace: "jobs", async: true });

    const { id } = await callsign.create({
      ...request,
      previous_response_id: first.id,
      input: "And?",
    });
    const input = [{ type: "custom_tool_call_output", call_id, output: "Built." }];
    await callsign.create({ ...request, previous_response_id: id, input });
    expect(engine.lastBody.messages.at(-1).content).toMatch(inOrder("jobs__run", "make", "Built."));
  });

  it("can be answered after the compact route, and a made-up call cannot", async () => {
    const { callsign, engine } = await startWatched();
    const body = { model: "m", input: [user("Hi"), OPEN, user("Pack?"), assistant("A coat.")] };
    const window = (await callsign.post("/v1/responses/compact", body)).output;

    await callsign.create({ input: [...window, output("a", "Sleet.")] });
    expect(engine.lastBody.messages.at(-1)).toMatchObject({ role: "tool", content: "Sleet." });
    expect((await callsign.attempt({ input: [...window, output("b")] })).status).toBe(400);
  });

  it("is not among the input that a steer waits for", async () => {
    const { socket } = await startWithSocket([callsReply(["get_weather"], ["ask"]), textReply()]);
    const { id, output: made } = await socket.turn({ input: "Hi", tools: [...tools, tool("ask")] });
    socket.steer(id, "In Celsius.");

    const { required_input } = await socket.until("response.steer.pending");
    expect(required_input).toMatchObject([{ call_id: made[1].call_id }]);
  });
});

describe("an upstream with native tools", () => {
  const start = (...answers) => startResponses(answers, { upstream: { native_tools: true } });

  it("gets an async call open, and its output where that came, under its own call id", async () => {
    const { callsign, engine } = await start(
      replyOf(weatherCall("Oslo", { async: true })),
      replyOf(message()),
    );
    const first = await callsign.create({ input: "Weather?", tools });
    const { id } = await callsign.create({ previous_response_id: first.id, input: "Pack?", tools });
    expect(typesOf(engine.lastBody.input)).toEqual(["message", "function_call", "message"]);

    await callsign.create({ previous_response_id: id, input: [output(first.output[0].call_id)] });
    expect(engine.lastBody.input.slice(1)).toMatchObject([
      { type: "function_call", call_id: "call_up_Oslo", async: true },
      { role: "user" },
      { role: "assistant" },
      { type: "function_call_output", call_id: "call_up_Oslo", output: "sunny" },
    ]);
  });

  it("gets the output as a message once truncation has dropped the call", async () => {
    const overflow = status(400, { error: { code: "context_length_exceeded", message: "Long." } });
    const { callsign, engine } = await start(overflow, replyOf(message()));
    const input = [user("a".repeat(900)), OPEN, user("Pack?"), assistant("A coat."), output("a")];
    await callsign.create({ input, truncation: "auto" });

    expect(typesOf(engine.lastBody.input)).toEqual(["message", "message", "message"]);
    expect(JSON.stringify(engine.lastBody.input[2])).toMatch(inOrder("get_weather", "sunny"));
  });
});
