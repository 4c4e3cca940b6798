import { describe, expect, it, vi } from "vitest";
import { JsonNesting } from "../../src/base/json.ts";
import { asLongJson } from "../../src/base/long-json.ts";
import { loosenSchema } from "../../src/protocol/json-schema/loosen.ts";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { serveCommand } from "../support/command.ts";
import { user } from "../support/items.ts";
import { startWithSocket } from "../support/socket.ts";

const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const nest = (depth, wrap, inner) => times(depth, Number).reduce(wrap, inner);

describe("a field whose name is a number", () => {
  it("counts as several values, since it takes far more memory than another", async () => {
    const { callsign } = await startWithEngine([textReply()], { limits: { json_values: 1000 } });
    const send = (name) =>
      callsign.request("POST", "/v1/responses", {
        model: "test-model",
        input: [{ ...user("Hi"), extra: times(200, () => ({ [name]: "34" })) }],
      });

    expect((await send("a34")).status).toBe(200);
    expect((await send("34")).error.message).toContain("limits.json_values");
  });

  it.each(['{"34":0}', '{"\\u00334" :0}'])("counts alike wherever %s is cut", (text) => {
    const counts = times(text.length, (at) => {
      return new JsonNesting().feed(text.slice(0, at)).feed(text.slice(at)).values;
    });
    expect(new Set(counts)).toEqual(new Set([11]));
  });
});

describe("JSON that takes far more memory than it counts as", () => {
  it("is refused before it fills the heap, and the server then takes large requests again", async () => {
    const env = { NODE_OPTIONS: "--max-old-space-size=160" };
    const callsign = await serveCommand(["--db", ":memory:"], { env });
    const send = (message) =>
      fetch(`${callsign.url}/v1/responses`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: `{"model":"demo","store":false,"input":[${message}]}`,
      });
    // V8 gives each of these objects a hidden class of its own.
    const unlike = (row) =>
      `${times(100, (at) => `{"k${row}_${at}":`).join("")}0${"}".repeat(100)}`;

    const refusal = await send(`{"role":"user","content":"Hi","extra":[${times(12_000, unlike)}]}`);
    expect([refusal.status, refusal.headers.get("retry-after")]).toEqual([503, "1"]);

    const large = JSON.stringify({ ...user("Hi"), extra: "x".repeat(2_000_000) });
    await vi.waitFor(async () => expect((await send(large)).status).toBe(200), { timeout: 30_000 });
  }, 120_000);
});

describe("deeply nested JSON", () => {
  it("is written in pieces that each hold few values", () => {
    const value = nest(120, (inner) => [inner], Array(100_000).fill(0));
    const pieces = [...asLongJson(value).pieces()];
    expect(pieces.join("")).toBe(JSON.stringify(value));
    expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(30_000);
  });

  it("is not copied where a schema needs no loosening", () => {
    const kept = nest(50, (inner) => ({ oneOf: [inner] }), { type: "string" });
    const changed = { oneOf: [kept, { type: "string", pattern: "\\d" }] };
    const { properties } = loosenSchema({ properties: { kept, changed } }, "portable");
    expect(properties.kept).toBe(kept);
    expect(properties.changed.anyOf[0]).toBe(kept);
  });
});

describe("a compaction", () => {
  it("fails if its item could not be opened again, and the conversation goes on", async () => {
    const { callsign } = await startWithEngine([textReply()]);
    const rules = { role: "developer", content: "Be brief.", extra: Array(410_000).fill(0) };
    const { id: conversation } = await callsign.post("/v1/conversations", { items: [rules] });
    await callsign.create({ conversation, input: "Hi" });

    const body = { model: "test-model", conversation, input: [{ type: "compaction_trigger" }] };
    const { error } = await callsign.request("POST", "/v1/responses", body);
    expect(error.message).toContain("A compaction item may hold 400000 JSON values");
    expect((await callsign.create({ conversation, input: "Go on" })).status).toBe("completed");
  });
});

describe("a steer", () => {
  it("may have as many messages as one request may append", async () => {
    const { socket } = await startWithSocket([textReply()], { limits: { append_items: 3 } });
    const { id } = await socket.turn({ input: "Hi" });
    socket.steer(id, Array(4).fill({ role: "user", content: "More" }));
    const { error } = await socket.until("response.steer.failed");
    expect(error.message).toContain("limits.append_items");
  });
});
