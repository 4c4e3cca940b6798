import { describe, expect, it } from "vitest";
import { HISTORIES } from "../support/histories.ts";
import { callsOf, output, typesOf, user, WEATHER } from "../support/items.ts";
import * as up from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";

const caller = { type: "program", caller_id: "call_up_program" };
const PROGRAM = {
  type: "program",
  id: "cm_up",
  call_id: caller.caller_id,
  code: "…",
  fingerprint: "F",
};
const RESULT = {
  type: "program_output",
  id: "cmo_up",
  call_id: caller.caller_id,
  result: "2",
  status: "completed",
};

const CALLABLE = {
  ...WEATHER,
  allowed_callers: ["programmatic"],
  output_schema: { type: "string" },
};
const PROGRAMMATIC = { type: "programmatic_tool_calling" };
const tools = [CALLABLE, PROGRAMMATIC];

const callFor = (city, fields) => up.weatherCall(city, { caller, ...fields });
const answersTo = (response) =>
  callsOf(response).map(({ call_id, caller }) => ({ ...output(call_id), caller }));

describe.each([true, false])("a program's calls, with native_tools %s,", (native_tools) => {
  it.each(HISTORIES)("keep their caller both ways in $history", async ({ begin }) => {
    const answers = [
      up.replyOf(PROGRAM, callFor("Oslo")),
      up.replyOf(callFor("Rome")),
      up.replyOf(RESULT, up.message()),
    ];
    const { callsign, engine } = await startResponses(answers, { upstream: { native_tools } });
    const turn = await begin(callsign);

    const first = await turn({ input: [user("Compare")], tools });
    const second = await turn({ input: answersTo(first), tools });
    const third = await turn({ input: answersTo(second), tools });
    expect(first.output.slice(0, 2)).toMatchObject([PROGRAM, { caller }]);
    expect([second.output[0], third.output[0]]).toMatchObject([{ caller }, RESULT]);

    expect(engine.lastBody.tools).toMatchObject(tools);
    expect(engine.lastBody.input.slice(1)).toMatchObject([
      PROGRAM,
      ...["call_up_Oslo", "call_up_Rome"].flatMap((call_id) => [
        { type: "function_call", call_id, caller },
        { type: "function_call_output", call_id, caller },
      ]),
    ]);
  });
});

describe("a caller", () => {
  it("survives the lowering of a custom tool in a namespace", async () => {
    const made = callFor("a", { name: "jobs__run", arguments: '{"input":"make"}' });
    const { callsign, engine } = await startResponses([
      up.replyOf(PROGRAM, made),
      up.replyOf(up.message()),
    ]);
    const run = { type: "custom", name: "run", allowed_callers: ["programmatic"] };
    const request = { tools: [{ type: "namespace", name: "jobs", tools: [run] }, PROGRAMMATIC] };

    const first = await callsign.create({ ...request, input: "Build" });
    expect(first.output[1]).toMatchObject({ type: "custom_tool_call", name: "run", caller });
    const input = [
      {
        type: "custom_tool_call_output",
        call_id: first.output[1].call_id,
        output: "Built.",
        caller,
      },
    ];
    await callsign.create({ ...request, previous_response_id: first.id, input });

    expect(engine.lastBody.tools[0].allowed_callers).toEqual(["programmatic"]);
    expect(engine.lastBody.input.slice(2)).toMatchObject([{ caller }, { caller }]);
  });

  it("is passed on when only the call's done event has it, as are encrypted arguments", async () => {
    const whole = callFor("Oslo", { encrypted_function_args: ["city"] });
    const frames = [
      up.CREATED,
      up.added(up.weatherCall("Oslo")),
      up.done(whole),
      up.terminal([whole]),
    ];
    const { callsign, engine } = await startResponses([frames, up.replyOf(up.message())]);
    const { response } = await callsign.stream({ input: "Hi", tools });
    const attributes = { caller, encrypted_function_args: ["city"] };
    expect(response.output[0]).toMatchObject(attributes);

    await callsign.create({ previous_response_id: response.id, input: answersTo(response) });
    expect(engine.lastBody.input[1]).toMatchObject(attributes);
  });

  it("is left out with its program for an engine that runs no tools", async () => {
    const upstream = { hosted_tools: false };
    const { callsign, engine } = await startResponses([up.replyOf(up.message())], { upstream });
    const made = callFor("Oslo");
    await callsign.create({
      input: [user("Hi"), PROGRAM, made, { ...output(made.call_id), caller }],
    });

    expect(typesOf(engine.lastBody.input)).toEqual([
      "message",
      "function_call",
      "function_call_output",
    ]);
    expect(JSON.stringify(engine.lastBody.input)).not.toContain("caller");
  });
});

describe("a running program", () => {
  it.each([
    [{ parallel_tool_calls: false }, 2],
    [{ tool_choice: PROGRAMMATIC }, 2],
    [{ tool_choice: "required" }, 2],
    [{ tool_choice: "none" }, 0],
  ])("under %j has %i of its two calls passed on", async (options, count) => {
    const items = [up.message("On it."), PROGRAM, callFor("Oslo"), callFor("Rome")];
    const { callsign } = await startResponses([up.replyOf(...items)]);
    expect(callsOf(await callsign.create({ input: "Compare", tools, ...options }))).toHaveLength(
      count,
    );
  });

  it("is kept whole by a compaction", async () => {
    const { callsign, engine } = await startResponses([up.replyOf(up.message())]);
    const rounds = ["Oslo", "Rome"].flatMap((city) => [callFor(city), output(`call_up_${city}`)]);
    const { output: made } = await callsign.create({
      input: [user("Old"), up.message(), user("Compare"), PROGRAM, ...rounds],
      context_management: [{ type: "compaction", compact_threshold: 1 }],
    });

    expect(made[0].type).toBe("compaction");
    expect(typesOf(engine.lastBody.input)).toEqual(["message", "program", ...typesOf(rounds)]);
  });
});
