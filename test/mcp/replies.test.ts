import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { EVENTS, framePieces } from "../../src/hosted/mcp/client/framing.ts";
import { eventually } from "../store/replicas.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { held } from "../support/engine.ts";
import { BULK_TRANSPORTS, promptLines, startWithBulk, uses } from "../support/mcp-server.ts";

const KB = 1000;
const gives = (...calls) => callsReply(...calls.map((given) => ["mcp__shop__give", given]));
const mcpCallsOf = ({ output }) => output.filter(({ type }) => type === "mcp_call");

describe.each(BULK_TRANSPORTS)("a server's replies over %s", (transport) => {
  it("are dropped one by one past the turn's limit, and the model is told that they ran", async () => {
    const large = Array.from({ length: 6 }, () => ({ bytes: 400 * KB }));
    const answers = [gives(...large, { text: "small", waitMs: 50 }), textReply()];
    const mcp = { turn_bytes: 1000 * KB, reply_bytes: 500 * KB };
    const { callsign, engine, ask } = await startWithBulk(answers, { transport, mcp });
    const { response } = await callsign.stream(ask());

    const calls = mcpCallsOf(response);
    const lengths = calls.map(({ output }) => output?.length ?? 0);
    expect(response.status).toBe("completed");
    expect(lengths.sort((a, b) => a - b)).toEqual([0, 0, 0, 0, 5, 400 * KB, 400 * KB]);
    const told = promptLines(engine).filter((line) => /was made, but.*mcp\.turn_bytes/.test(line));
    expect(told).toHaveLength(4);
  });

  it("are held to the limits of a body's JSON, each by itself", async () => {
    const calls = [{ depth: 200 }, { values: 3000 }, { depth: 100, text: "[".repeat(500) }];
    const limits = { json_values: 2000 };
    const answers = [gives(...calls), textReply()];
    const { callsign, ask } = await startWithBulk(answers, { transport, limits });

    expect(mcpCallsOf(await callsign.create(ask()))).toMatchObject([
      { error: { message: expect.stringContaining("limits.json_depth") } },
      { error: { message: expect.stringContaining("limits.json_values") } },
      { output: "[".repeat(500) },
    ]);
  });

  it("fail a listing whose pages pass the turn's limit", async () => {
    const listing = { pages: 100, pageBytes: 200 * KB };
    const mcp = { turn_bytes: 1000 * KB };
    const { callsign, ask } = await startWithBulk([textReply()], { transport, listing, mcp });

    expect((await callsign.create(ask())).output).toMatchObject([
      { tools: [], error: expect.stringContaining("mcp.turn_bytes") },
      { type: "message" },
    ]);
  });
});

describe("while memory is short", () => {
  /** Leaves a turn waiting for its model, with a result that fills most of the budget. */
  async function startFilled({ timeout = 60, ...options } = {}) {
    const waiting = held([], textReply());
    const started = await startWithBulk([gives({ bytes: 2500 * KB }), waiting], {
      limits: { memory_bytes: 6000 * KB },
      mcp: { turn_bytes: 3000 * KB, timeout },
      ...options,
    });
    const first = started.callsign.create(started.ask());
    await eventually(() => expect(started.engine.requests).toHaveLength(2));
    const free = () => {
      waiting.release();
      return first;
    };
    return { ...started, free };
  }

  it("a result waits for room, and its call is made once", async () => {
    const { callsign, engine, calls, ask, free } = await startFilled();
    engine.answer(gives({ bytes: 2000 * KB }), textReply());
    const second = callsign.create(ask());
    await eventually(() => expect(calls).toHaveLength(2));
    await callsign.get("/health");
    expect(engine.requests).toHaveLength(3);

    await free();
    expect(mcpCallsOf(await second)[0].output).toHaveLength(2000 * KB);
    expect(calls).toHaveLength(2);
  });

  it("a result that finds none is dropped, and the turn keeps the call", async () => {
    const { callsign, engine, calls, ask, free } = await startFilled({ timeout: 4 });
    engine.answer(gives({ bytes: 2000 * KB }, { text: "small" }), textReply());
    const { id } = await callsign.create(ask());
    await free();

    expect(mcpCallsOf(await callsign.get(`/v1/responses/${id}`))).toMatchObject([
      { error: { message: expect.stringMatching(/was made, but.*no memory/) } },
      { output: "small" },
    ]);
    expect(calls).toHaveLength(3);
  });

  it("a listing that finds none is a refusal", async () => {
    const { callsign, ask, url, free } = await startFilled();
    const server_url = `${url}pageBytes=${200 * KB}`;
    const { status, headers } = await callsign.attempt(ask({}, { server_url }));
    await free();
    expect([status, headers.get("retry-after")]).toEqual([503, "1"]);
  });
});

describe("a search's output", () => {
  it.each([
    ["pages", (line) => `${line("https://tea.test/").repeat(100)}${line("https://bad.test/")}`],
    ["lines", (line) => `${line("https://tea.test/")}${"\n".repeat(9000)}https://bad.test/`],
    ["values", () => `[{"url":"https://tea.test/"},${"0,".repeat(1e5)}"https://bad.test/"]`],
  ])("with more %s than are read shows the model no blocked page", async (_, outputOf) => {
    const query = outputOf((url) => `See ${url}\n`);
    const mcp = { web_search: { server: "shop", tool: "give", argument: "text" } };
    const answers = [callsReply(["web_search", { query }]), textReply()];
    const { callsign, engine } = await startWithBulk(answers, { mcp });
    const tools = [{ type: "web_search", filters: { blocked_domains: ["bad.test"] } }];

    expect((await callsign.create({ input: "Go", tools })).output[0].status).toBe("completed");
    expect(promptLines(engine).at(-1)).not.toContain("bad.test");
  });
});

it("a stdio server's reply past mcp.reply_bytes names that limit", async () => {
  const answers = [uses("give", { bytes: 200 * KB }), textReply()];
  const mcp = { reply_bytes: 100 * KB };
  const { callsign, ask } = await startWithBulk(answers, { transport: "stdio", mcp });
  expect((await callsign.create(ask())).output[1].error.message).toContain("mcp.reply_bytes");
});

it.each(["\n", "\r\n", "\r"])("events with %j are found however they are cut", async (end) => {
  const bytes = Buffer.from("id: 1\ndata: [1,\ndata: 2]\n\n: é\ndata: 3\n\n".replaceAll("\n", end));

  for (let cut = 0; cut <= bytes.length; cut++) {
    const source = Readable.from([bytes.subarray(0, cut), bytes.subarray(cut)]);
    let marked = "";
    for await (const { text, endsFrame } of framePieces(source, EVENTS))
      marked += endsFrame ? `${text}|` : text;

    const frames = marked.split("|").slice(0, -1);
    expect(frames.map((frame) => JSON.parse(EVENTS.jsonIn(frame)))).toEqual([[1, 2], 3]);
  }
});
