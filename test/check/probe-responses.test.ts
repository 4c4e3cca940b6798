import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { startWithEngine, temporaryFolder } from "../support/callsign.ts";
import { callReply, finish, say, textReply } from "../support/chat-frames.ts";
import { held, raw, startEngine, status, toSse } from "../support/engine.ts";
import { ERROR, messageEvents } from "./build-messages.ts";
import { startGateway } from "./mock-gateway.ts";
import { set } from "./mutate.ts";
import { checkServer, digest, runCheck } from "./run-check.ts";
import { failed, text } from "./sound-streams.ts";

const KEY = "sk-secret-0123456789";
const named = (results, result) => Object.keys(results).filter((name) => results[name] === result);
const atLimit = (answer) => ({
  intercept: (body) => (body.max_output_tokens < 30 ? answer : undefined),
});
const changesIds = set("completed", "response.output.0.call_id", "call_9");

function breakOff(response) {
  response.writeHead(200).write(toSse(text.slice(0, 3)), () => response.destroy());
}

describe("probing a Responses server", () => {
  it("passes a sound one on every probe, and leaves nothing in its store", async () => {
    const gateway = await startGateway();
    const { code, results } = await checkServer(gateway.url);

    expect([code, named(results, "passed").length]).toEqual([0, Object.keys(results).length]);
    expect(gateway.stored.size).toBe(0);
  });

  it("finds nothing at all in Callsign, whatever its engine counts", async () => {
    const { callsign } = await startWithEngine([
      (response, { tools, messages, max_tokens }) => {
        const calls = tools && messages.length === 1 ? callReply("Paris", "Tokyo") : textReply();
        raw(toSse(max_tokens < 30 ? [say("It"), ...finish("length")] : calls))(response);
      },
    ]);

    expect(await checkServer(callsign.url)).toMatchObject({ code: 0, findings: [] });
  });

  it.each([
    [
      "changes a call's id",
      { mutate: changesIds },
      "item-identity-stable",
      ["one call", "parallel calls"],
    ],
    [
      "wants an id on an output",
      { needsOutputIds: true },
      "output-paired",
      ["call output", "chained output"],
    ],
    ["drops outputs", { dropsOutputs: true }, "output-paired", ["call output", "chained output"]],
    ["stores other call ids", { storesOtherIds: true }, "output-paired", ["chained output"]],
    ["stores other text", { storesOtherText: true }, "stored-matches", ["stored response"]],
    ["ignores the previous response", { ignoresState: true }, "state-kept", ["state"]],
    ["takes a made-up one", { takesAnyId: true, countsNothing: true }, "state-kept", ["state"]],
    ["cannot find what it stored", { losesState: true }, "state-kept", ["state"]],
    ["calls a cut reply completed", { hidesCut: true }, "cut-reported", ["token limit"]],
    ["answers 500", atLimit(status(500, "Oops")), "request-served", ["token limit"]],
    ["fails a turn", atLimit(raw(toSse(failed))), "request-served", ["token limit"]],
    ["breaks off", atLimit(breakOff), "reply-ends", ["token limit"]],
    ["floods", atLimit(raw(`: ${"x".repeat(2 ** 23)}`)), "reply-ends", ["token limit"]],
  ])("reports one that %s", async (_, flaws, rule, probes) => {
    const { code, broken, results } = await checkServer((await startGateway(flaws)).url);

    expect([code, broken, named(results, "failed")]).toEqual([1, [rule], probes]);
  });

  it("holds a first stream that is only an error to the rules of Responses", async () => {
    const { code, broken } = await checkServer((await startEngine([ERROR])).url);

    expect([code, broken]).toEqual([1, expect.arrayContaining(["terminal-present"])]);
  });

  it("reports one that never streams", async () => {
    const { url } = await startGateway({ neverStreams: true });

    expect((await checkServer(url)).broken).toEqual(["reply-streamed"]);
  });

  it.each([
    [
      "has a model that makes no call",
      { declines: true },
      ["one call", "parallel calls", "call output", "chained output"],
    ],
    [
      "says that it has no state",
      { stateless: true },
      ["stored response", "state", "chained output", "delete"],
    ],
    ["counts no tokens", { countsNothing: true }, ["call output", "state", "chained output"]],
    ["ignores the token limit", { ignoresLimit: true }, ["token limit"]],
    ["limits requests", atLimit(status(429, {})), ["token limit"]],
  ])("blames nothing on one that %s", async (_, flaws, probes) => {
    const { code, results } = await checkServer((await startGateway(flaws)).url);

    expect([code, named(results, "not_shown")]).toEqual([0, probes]);
  });

  it.each(["/", "/v1", "/v1/", "/v1/responses", "/v1/responses/"])(
    "takes a URL that ends in %s",
    async (path) => {
      const engine = await startEngine(status(401, {}));
      await checkServer(engine.url + path);

      expect(engine.requests.map(({ url }) => url)).toEqual(["/v1/responses"]);
    },
  );

  it.each([
    [
      "refuses the key",
      status(401, { error: { message: "Wrong key sk-se…6789" } }),
      {},
      /\(401\).*--api-key/,
    ],
    ["lacks the route", status(404, "Not Found"), {}, /404.*--protocol chat/],
    ["quotes the key", status(400, { error: { message: `Bad ${KEY}` } }), {}, /Bad \[redacted\]/],
    ["speaks Chat", textReply(), {}, /not of the Responses API/],
    ["speaks Messages", messageEvents("end_turn", []), {}, /try --protocol messages/],
    ["hangs up", (response) => response.destroy(), {}, /did not answer/],
    ["stays silent", () => {}, { timeout: "0.05" }, /more than 0.05 s/],
    [
      "is given no model",
      status(200, { data: [{ id: "a" }, { id: "b" }] }),
      { model: undefined },
      /--model.*lists 'a', 'b'/,
    ],
    ["is given no time", held([]), { timeout: "soon" }, /--timeout: expected seconds/],
    ["is given no protocol", held([]), { protocol: "grpc" }, /responses or chat/],
  ])("cannot check one that %s", async (_, answer, options, cause) => {
    const { code, error } = await checkServer((await startEngine(answer)).url, {
      apiKey: KEY,
      ...options,
    });

    expect([code, error]).toEqual([2, expect.stringMatching(cause)]);
    expect(error).not.toContain("sk-se");
  });

  it("follows no redirect, and sends no key but its own", async () => {
    const elsewhere = await startEngine();
    const engine = await startEngine(status(307, "", { location: elsewhere.url }));
    const { error } = await checkServer(engine.url, {}, { env: { OPENAI_API_KEY: KEY } });
    await checkServer(engine.url, {}, { env: { CALLSIGN_API_KEY: KEY } });

    expect(error).toMatch(/redirects to/);
    expect(elsewhere.requests).toEqual([]);
    expect(engine.requests.map(({ headers }) => headers.authorization)).toEqual([
      undefined,
      `Bearer ${KEY}`,
    ]);
  });

  it("saves replies in which the file check finds the same, and no key", async () => {
    const { url } = await startGateway({ mutate: set("completed", "response.output.0.name", KEY) });
    const save = join(temporaryFolder(), "report");
    const live = await checkServer(`${url}?token=secret-in-query`, { save, apiKey: KEY });
    const fault = live.findings.find(({ severity }) => severity === "fault");
    const saved = readdirSync(save).map((name) => readFileSync(join(save, name), "utf8"));

    expect(fault.file).toBe(join(save, "02-one-call.reply.txt"));
    expect(digest(await runCheck(fault.file, { json: true })).findings).toEqual([
      { ...fault, file: null },
    ]);
    expect(saved.join() + JSON.stringify(live)).not.toContain("secret");
    expect((await checkServer(url, { save })).error).toMatch(/holds an earlier run/);
  });
});
