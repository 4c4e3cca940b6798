import { describe, expect, it } from "vitest";
import { eventually } from "../store/replicas.ts";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { describeWithCorpus } from "../support/corpus.ts";
import { status } from "../support/engine.ts";
import { uploadText } from "../support/file-search.ts";
import { tool, typesOf, user } from "../support/items.ts";
import { offeredBy, promptLines } from "../support/mcp-server.ts";
import { BINDINGS, PIXEL, startWithStudio } from "../support/mcp-studio.ts";
import { message, replyOf } from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";
import { expectValidEvents } from "../support/schemas.ts";

const PIXEL_URL = `data:image/png;base64,${PIXEL}`;
const CODE = { type: "code_interpreter", container: { type: "auto" } };
const DRAW = { type: "image_generation" };
const OUTPUTS = ["code_interpreter_call.outputs"];
const runs = (...codes) => callsReply(...codes.map((code) => ["python", { code }]));
const draws = (prompt) => callsReply(["image_generation", { prompt }]);
const eventsOf = (events, name) =>
  typesOf(events).flatMap((type) =>
    type.includes(name) ? type.replace(`response.${name}`, "") : [],
  );

describe("code_interpreter, bound to an MCP tool,", () => {
  it("appears as its own item, with OpenAI's events", async () => {
    const { callsign, engine, calls } = await startWithStudio([runs("plot"), textReply()]);
    const { response, events } = await callsign.stream({
      input: "Go",
      tools: [CODE],
      include: OUTPUTS,
    });

    expect(response.output[0]).toEqual({
      type: "code_interpreter_call",
      id: expect.stringMatching(/^ci_/),
      status: "completed",
      code: "plot",
      container_id: expect.stringMatching(/^cntr_/),
      outputs: [
        { type: "logs", logs: "Plotted.\n[image]" },
        { type: "image", url: PIXEL_URL },
      ],
    });
    expect(events[2].item).toMatchObject({
      code: "",
      container_id: response.output[0].container_id,
    });
    expect(eventsOf(events, "code_interpreter_call")).toEqual([
      ".in_progress",
      "_code.delta",
      "_code.done",
      ".interpreting",
      ".completed",
    ]);
    expect(calls).toEqual([["run", { code: "plot" }]]);
    expect(JSON.stringify(engine.lastBody)).toContain(PIXEL_URL);
    expect(await callsign.get(`/v1/responses/${response.id}`)).toEqual(response);
  });

  it("has outputs only on request, and shows the model a failure", async () => {
    const { callsign, engine } = await startWithStudio([runs("raise"), textReply()]);
    const { response, events } = await callsign.stream({ input: "Go", tools: [CODE] });

    expect(response).toMatchObject({
      status: "completed",
      output: [{ status: "failed", code: "raise", outputs: null }, {}],
    });
    expect(eventsOf(events, "code_interpreter_call")).not.toContain(".completed");
    expect(promptLines(engine).at(-1)).toBe("tool: Error: ZeroDivisionError");
  });

  it("runs a reply's calls in their order, and no turn sees another's variables", async () => {
    const keys = [
      { key: "key-of-alice", tenant: "alice" },
      { key: "key-of-bob", tenant: "bob" },
    ];
    const answers = [runs("set secret", "get"), textReply(), runs("get"), textReply()];
    const { callsign } = await startWithStudio(answers, { transport: "stdio", keys });
    const request = { input: "Go", tools: [CODE], include: OUTPUTS };
    const alice = (await callsign.create(request)).output;
    const bob = (await callsign.withKey("key-of-bob").create(request)).output;

    expect(alice.slice(0, 2).map(({ outputs }) => outputs)).toEqual([
      [],
      [{ type: "logs", logs: "secret" }],
    ]);
    expect(bob[0].outputs).toEqual([{ type: "logs", logs: "nothing" }]);
    expect(new Set([alice[0], alice[1], bob[0]].map((call) => call.container_id)).size).toBe(2);
  });

  it("passes on no argument of the model's but the code", async () => {
    const answers = [callsReply(["python", { code: "get", session_id: "other" }]), textReply()];
    const { callsign, calls } = await startWithStudio(answers);
    await callsign.create({ input: "Go", tools: [CODE] });
    expect(calls).toEqual([["run", { code: "get" }]]);
  });

  it("keeps its code when its background response is cancelled", async () => {
    const { callsign, calls } = await startWithStudio([runs("hang")]);
    const stream = await callsign.open({ input: "Go", tools: [CODE], background: true });
    await stream.until("response.code_interpreter_call.interpreting");
    await eventually(() => expect(calls).toHaveLength(1));

    const { output } = await callsign.post(`/v1/responses/${stream.events[0].response.id}/cancel`);
    expect(output).toMatchObject([{ status: "incomplete", code: "hang" }]);
    expect((await stream.end()).output).toEqual(output);
  });

  it("streams its code again for a repeated request", async () => {
    const { callsign, calls } = await startWithStudio([runs("get"), textReply()]);
    const body = { model: "any", input: "Go", tools: [CODE], stream: true };
    const send = () =>
      callsign.request("POST", "/v1/responses", body, { headers: { "idempotency-key": "a" } });
    const [first, second] = [await send(), await send()];

    expect([second.response, calls.length]).toEqual([first.response, 1]);
    expect(eventsOf(second.events, "code_interpreter_call")).toEqual(["_code.delta", "_code.done"]);
  });
});

describe("a container's files", () => {
  it("go to the bound tool under safe names, and only if they are the tenant's own", async () => {
    const keys = [
      { key: "key-of-alice", tenant: "alice" },
      { key: "key-of-bob", tenant: "bob" },
    ];
    const mcp = { code_interpreter: { ...BINDINGS.code_interpreter, files_argument: "files" } };
    const answers = [callsReply(["python", { code: "get" }]), textReply()];
    const { callsign, engine, calls } = await startWithStudio(answers, { mcp, keys });
    const upload = (name, text) => uploadText(callsign, name, text, "key-of-alice");
    const askWith = (file_ids) => ({
      input: "Go",
      tools: [{ type: "code_interpreter", container: { type: "auto", file_ids } }],
    });

    const ids = [await upload("a.csv", "1"), await upload("a.csv", "2")];
    await callsign.create(askWith(ids));
    const files = [
      { name: "a.csv", data: btoa("1") },
      { name: `${ids[1]}-a.csv`, data: btoa("2") },
    ];
    expect(calls).toEqual([["run", { code: "get", files }]]);
    expect(engine.lastBody.tools[0].function.description).toContain('["a.csv",');

    const large = await upload("large.bin", "x".repeat(8 * 1024 * 1024));
    const refusals = [
      await callsign.withKey("key-of-bob").attempt(askWith(ids)),
      await callsign.attempt(askWith([large, ...ids])),
      await callsign.attempt(askWith(Array(51).fill(ids[0]))),
    ];
    expect(refusals.map(({ status, error }) => `${status} ${error.code}`)).toEqual([
      "404 null",
      "400 limit_exceeded",
      "400 limit_exceeded",
    ]);
  });
});

describe("image_generation, bound to an MCP tool,", () => {
  it("appears as its own item, and passes on the options that the tool takes", async () => {
    const { callsign, calls } = await startWithStudio([draws("A dot"), textReply()]);
    const tools = [{ ...DRAW, size: "1024x1536", quality: "high", partial_images: 2 }];
    const { response, events } = await callsign.stream({ input: "Go", tools });

    expect(response.output[0]).toEqual({
      type: "image_generation_call",
      id: expect.stringMatching(/^ig_/),
      status: "completed",
      result: PIXEL,
      output_format: "png",
      revised_prompt: "A dot",
    });
    expect(eventsOf(events, "image_generation_call")).toEqual([
      ".in_progress",
      ".generating",
      ".completed",
    ]);
    expect(calls).toEqual([["draw", { prompt: "A dot", size: "1024x1536" }]]);
  });

  it("fails if the tool returns no image", async () => {
    const { callsign, engine } = await startWithStudio([draws("nothing"), textReply()]);
    const { output } = await callsign.create({ input: "Go", tools: [DRAW] });
    expect(output[0]).toMatchObject({ status: "failed", result: null });
    expect(promptLines(engine).at(-1)).toBe(
      "tool: Error: The tool returned no image. Out of paint.",
    );
  });
});

describe.each([
  { declared: CODE, name: "python", reply: runs("plot") },
  { declared: DRAW, name: "image_generation", reply: draws("A dot") },
])("a bound $declared.type", ({ declared, name, reply }) => {
  const start = () => startWithStudio([reply, textReply()]);
  const tools = [declared];
  /** Without its state, a call is known to the engine by another id. */
  const promptOf = ({ lastBody }) =>
    lastBody.messages.map((each) => JSON.stringify(each).replace(/native_0|(ci|ig)_\w+/g, "id"));
  const around = (items) => ({ input: [user("Go"), ...items, user("More")] });

  it.each([
    ["a chain", true, ({ id }) => ({ previous_response_id: id, input: "More" })],
    [
      "a replay of ids alone",
      true,
      ({ output: [{ type, id }, said] }) => around([{ type, id }, said]),
    ],
    ["an unstored replay", false, ({ output }) => around(output)],
    [
      "an unstored replay without reasoning",
      false,
      ({ output }) => around(output.filter(({ type }) => type !== "reasoning")),
    ],
  ])("is shown to the model again in %s", async (_, store, linkTo) => {
    const { callsign, engine } = await start();
    const first = await callsign.create({ input: "Go", tools, store, include: OUTPUTS });
    const shown = promptOf(engine);

    await callsign.create({ tools, store, ...linkTo(first) });
    expect(shown.join()).toContain(PIXEL_URL);
    expect(promptOf(engine).slice(0, -2)).toEqual(shown);
  });

  it.each([
    [{ type: declared.type }],
    [{ type: "allowed_tools", mode: "required", tools: [{ type: declared.type }] }],
  ])("is forced for one round by %j", async (tool_choice) => {
    const { callsign, engine } = await start();
    await callsign.create({ input: "Go", tools: [tool("other"), declared], tool_choice });
    expect(engine.requests.map(({ body }) => body.tool_choice ?? "auto")).toEqual([
      "required",
      "auto",
    ]);
    expect(offeredBy(engine.requests[0])).toContain(name);
  });

  it("is not run again by an SDK that retries, when the next round fails", async () => {
    const { callsign } = await startWithStudio([reply, status(429, "Slow down.")]);
    expect((await callsign.create({ input: "Go", tools })).status).toBe("failed");
  });

  it("must name a configured server", async () => {
    const mcp = { [declared.type]: { server: "none", tool: "a" } };
    await expect(startCallsign({ mcp })).rejects.toThrow(`mcp.${declared.type}.server`);
  });
});

describe("what a bound tool cannot honour", () => {
  const within = (fields) => ({ ...CODE, container: { type: "auto", ...fields } });

  it.each([
    [{ ...CODE, container: "cntr_1" }, "container", '{"type": "auto"}'],
    [within({ network_policy: { type: "disabled" } }), "container.network_policy", "operator"],
    [within({ file_ids: ["file-1"] }), "container.file_ids", "files_argument"],
    [within({ type: "manual" }), "container.type", "'auto'"],
    [{ ...DRAW, action: "edit" }, "action", "cannot edit"],
    [{ ...DRAW, input_image_mask: { file_id: "file-1" } }, "input_image_mask", "cannot edit"],
  ])("is refused before the model is called: %j", async (declared, field, advice) => {
    const { callsign, engine } = await startWithStudio([textReply()]);
    const { status, error } = await callsign.attempt({
      input: "Go",
      tools: [declared],
      stream: true,
    });

    expect([status, error.param, engine.requests]).toEqual([400, `tools[0].${field}`, []]);
    expect(error.message).toContain(advice);
  });
});

describe("with 'unserved_tools: reject', a hosted tool", () => {
  const settings = { unserved_tools: "reject" };

  it.each([
    [{ type: "web_search_preview" }, "'mcp.web_search'"],
    [CODE, "'mcp.code_interpreter'"],
    [DRAW, "'mcp.image_generation'"],
    [{ type: "computer" }, "does not run computer"],
  ])("that nothing serves is a 400: %j", async (declared, advice) => {
    const { callsign, engine } = await startWithEngine([textReply()], settings);
    const body = { model: "any", input: "Go", tools: [tool("other"), declared] };

    for (const path of ["/v1/responses", "/v1/responses/input_tokens"]) {
      const { status, error } = await callsign.request("POST", path, body);
      expect([status, error.param, error.message]).toEqual([
        400,
        "tools",
        expect.stringContaining(advice),
      ]);
    }
    expect(engine.requests).toEqual([]);
  });

  it("that Callsign or the upstream runs is served", async () => {
    const bound = await startWithStudio([textReply()], settings);
    const upstream = await startResponses([replyOf(message())], settings);
    for (const { callsign } of [bound, upstream]) {
      expect((await callsign.create({ input: "Go", tools: [CODE, DRAW] })).status).toBe(
        "completed",
      );
    }
    expect(upstream.engine.lastBody.tools).toEqual([CODE, DRAW]);
  });
});

describeWithCorpus("the events of bound tools", () => {
  it("fit OpenAI's specification", async () => {
    const answers = [runs("plot", "raise"), draws("A dot"), draws("nothing"), textReply()];
    const { callsign } = await startWithStudio(answers);
    const { events } = await callsign.stream({
      input: "Go",
      tools: [CODE, DRAW],
      include: OUTPUTS,
    });
    expectValidEvents("openai", events);
  });
});
