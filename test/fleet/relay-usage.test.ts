import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { chunking, cut, runs } from "../fuzz/arbitraries.ts";
import { startWithEngine } from "../support/callsign.ts";
import { finish, say } from "../support/chat-frames.ts";
import { raw, status, toSse } from "../support/engine.ts";
import { metricOf } from "../support/fleet.ts";

const USAGE = {
  prompt_tokens: 10,
  completion_tokens: 5,
  prompt_tokens_details: { cached_tokens: 4 },
};
const [FINISH, USAGE_CHUNK, DONE] = finish();
const DECOY = say('é🌞 "usage": {"prompt_tokens": 99}');

const post = (callsign, body, path = "chat/completions") =>
  callsign.request("POST", `/v1/${path}`, { model: "test-model", ...body }, { isRelayed: true });

const tokensOf = (callsign, ...kinds) =>
  Promise.all(kinds.map((kind) => metricOf(callsign, "callsign_tokens_total", `"${kind}"`)));

describe("the usage of a relayed request", () => {
  it.each(["chat/completions", "completions", "embeddings"])(
    "to %s is counted and logged",
    async (path) => {
      const answer = status(
        200,
        JSON.stringify({ usage: USAGE, data: Array(50_000).fill(0.5) }, null, 1),
      );
      const { callsign } = await startWithEngine([answer]);
      await post(callsign, {}, path);

      expect(await tokensOf(callsign, "input", "cached", "output")).toEqual([10, 4, 5]);
      expect(callsign.logs.filter(({ msg }) => msg === "Served")).toMatchObject([
        { path: `/v1/${path}`, status: 200, tenant: "default", input_tokens: 10, output_tokens: 5 },
      ]);
    },
  );

  it("is counted once, and shown only to a client that asked, however the stream is chunked", async () => {
    const { callsign, engine } = await startWithEngine();
    let count = 0;

    async function check(include_usage, newline, lengths) {
      const textOf = (...frames) =>
        toSse([DECOY, FINISH, ...frames, DONE]).replaceAll("\n", newline);
      engine.answer(raw(...cut(Buffer.from(textOf(USAGE_CHUNK)), lengths)));
      const { text } = await post(callsign, { stream: true, stream_options: { include_usage } });

      expect(engine.lastBody.stream_options).toEqual({ include_usage: true });
      expect(text).toBe(include_usage ? textOf(USAGE_CHUNK) : textOf());
      expect(await tokensOf(callsign, "input")).toEqual([10 * ++count]);
    }
    const newline = fc.constantFrom("\n", "\r\n");
    await fc.assert(fc.asyncProperty(fc.boolean(), newline, chunking, check), runs(30));
  });

  it("is removed without the engine's own fields beside it", async () => {
    const { callsign } = await startWithEngine([
      [FINISH, { ...USAGE_CHUNK, timings: { n: "é" } }, DONE],
    ]);
    const { events } = await post(callsign, { stream: true });
    expect(events).toEqual([{ ...FINISH, timings: { n: "é" } }]);
  });

  it("stays in a chunk that also has a choice", async () => {
    const frames = [say("Hi"), { ...FINISH, usage: USAGE }, DONE];
    const { callsign } = await startWithEngine([frames]);
    expect((await post(callsign, { stream: true })).text).toBe(toSse(frames));
    expect(await tokensOf(callsign, "output")).toEqual([5]);
  });

  it.each([
    ["it refuses without naming it", {}, [status(400, "Unknown field in the request")]],
    ["its profile says so", { profile: "mistral" }, []],
    ["it refuses", {}, [status(422, { error: { message: "stream_options: not permitted" } })]],
  ])("is not asked of an engine that lacks the option, if %s", async (_, upstream, refusals) => {
    const { callsign, engine } = await startWithEngine([...refusals, [FINISH, DONE]], { upstream });
    expect((await post(callsign, { stream: true })).status).toBe(200);
    expect(engine.requests).toHaveLength(refusals.length + 1);
    expect(engine.lastBody).toEqual({ model: "test-model", stream: true });
  });
});
