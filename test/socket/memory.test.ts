import { describe, expect, it } from "vitest";
import { promptOf } from "../api/watched.ts";
import { callReply, say, textReply } from "../support/chat-frames.ts";
import { rowsOf, temporaryDatabase } from "../support/database.ts";
import { status } from "../support/engine.ts";
import { callsOf, output, WEATHER } from "../support/items.ts";
import { openSocket, startWithSocket } from "../support/socket.ts";

const NOT_FOUND = { status: 400, code: "previous_response_not_found" };
const FIRST = { store: false, input: "First" };
const after = ({ id }, more) => ({
  store: false,
  input: "Next",
  previous_response_id: id,
  ...more,
});

describe("a response with 'store: false'", () => {
  it("is continued from memory, and writes nothing", async () => {
    const db = temporaryDatabase();
    const { socket, engine } = await startWithSocket([callReply("Paris"), textReply()], { db });
    const before = rowsOf(db);

    const asked = await socket.turn({ ...FIRST, tools: [WEATHER] });
    const input = [output(callsOf(asked)[0].call_id)];
    await socket.turn(after(await socket.turn(after(asked, { input }))));

    const roles = engine.lastBody.messages.map(({ role }) => role);
    expect(roles).toEqual(["user", "assistant", "tool", "assistant", "user"]);
    expect(rowsOf(db)).toEqual(before);
  });

  it("is unknown on another socket, and over HTTP", async () => {
    const { socket, callsign } = await startWithSocket([textReply()]);
    const first = await socket.turn(FIRST);

    const other = await openSocket(callsign.url);
    expect(await other.refused(after(first))).toMatchObject(NOT_FOUND);
    expect((await callsign.attempt(after(first))).error.code).toBe(NOT_FOUND.code);
  });

  it("is forgotten once its lane has a newer one", async () => {
    const { socket } = await startWithSocket([textReply()]);
    const first = await socket.turn(FIRST);
    await socket.turn(after(first));
    expect(await socket.refused(after(first))).toMatchObject(NOT_FOUND);
  });

  it("outlasts the turns of other lanes, which may fork from it", async () => {
    const { socket, engine } = await startWithSocket([textReply()]);
    const first = await socket.turn({ ...FIRST, stream_id: "a" });
    await socket.turn(after(first, { stream_id: "b", input: "Fork" }));
    await socket.turn(after(first, { stream_id: "a" }));
    expect(promptOf(engine)).toEqual(["First", "Sunny.", "Next"]);
  });

  it("outlasts the refusal of a create that does not continue it", async () => {
    const { socket } = await startWithSocket([textReply()]);
    const first = await socket.turn(FIRST);
    await socket.refused({ input: 7 });
    expect((await socket.turn(after(first))).status).toBe("completed");
  });

  it.each([
    ["is invalid", { temperature: 9 }, textReply()],
    ["answers no call", { input: [output("call_1")] }, textReply()],
    ["meets a failing upstream", {}, status(500, "Oops")],
    ["fails in mid-stream", {}, [say("Hm")]],
  ])("is evicted by a continuation that %s", async (_, fault, answer) => {
    const { socket } = await startWithSocket([textReply(), answer], { failover: { retries: 0 } });
    const first = await socket.turn(FIRST);
    socket.create(after(first, fault));
    if (!(await socket.until("error")).status) await socket.end();

    expect(await socket.refused(after(first))).toMatchObject(NOT_FOUND);
  });

  it("gives its whole history to a stored child", async () => {
    const { socket, callsign, engine } = await startWithSocket([textReply()]);
    const child = await socket.turn(after(await socket.turn(FIRST), { store: true }));
    await callsign.create(after(child, { input: "Last" }));
    expect(promptOf(engine)).toEqual(["First", "Sunny.", "Next", "Sunny.", "Last"]);
  });
});

describe("a stored response", () => {
  it("is continued however old it is, and after a failed continuation", async () => {
    const { socket, callsign, engine } = await startWithSocket([textReply()]);
    const first = await callsign.create({ input: "First" });
    await socket.turn({ input: "Other" });
    await socket.refused(after(first, { temperature: 9 }));

    await socket.turn(after(first));
    expect(promptOf(engine)).toEqual(["First", "Sunny.", "Next"]);
  });

  it("is gone from the socket once it is deleted", async () => {
    const { socket, callsign } = await startWithSocket([textReply()]);
    const first = await socket.turn({ input: "First" });
    await callsign.delete(`/v1/responses/${first.id}`);
    expect(await socket.refused(after(first))).toMatchObject(NOT_FOUND);
  });
});

describe("a connection's memory", () => {
  it("serves a router that stores no responses", async () => {
    const { socket, engine } = await startWithSocket([textReply()], { store_responses: false });
    await socket.turn(after(await socket.turn({ input: "First" })));
    expect(promptOf(engine)).toEqual(["First", "Sunny.", "Next"]);
  });

  it("holds only what a compaction has left", async () => {
    const answers = [
      textReply("x".repeat(3000)),
      textReply("Summary."),
      textReply("y".repeat(3000)),
    ];
    const { socket, engine } = await startWithSocket(answers, { limits: { history_bytes: 6000 } });
    const first = await socket.turn(FIRST);
    const compacted = await socket.turn(after(first, { input: [{ type: "compaction_trigger" }] }));
    await socket.turn(after(await socket.turn(after(compacted))));

    expect(promptOf(engine).join()).toMatch(/Summary\.\W+Next,y+,Next$/);
    expect(promptOf(engine).join()).not.toContain("xxx");
  });

  it("refuses a history past limits.history_bytes by that name", async () => {
    const { socket } = await startWithSocket([textReply()], { limits: { history_bytes: 2000 } });
    const first = await socket.turn({ ...FIRST, input: "x".repeat(2000) });
    expect(await socket.refused(after(first))).toMatchObject({
      code: "limit_exceeded",
      message: expect.stringContaining("limits.history_bytes"),
    });
  });

  it.each([
    ["bytes", { history_bytes: 6000 }, 3, "x".repeat(2000)],
    ["lanes", {}, 33, "Hi"],
  ])("forgets the oldest lane when it holds too many %s", async (_, limits, count, input) => {
    const { socket } = await startWithSocket([textReply()], { limits });
    const responses = [];
    for (let lane = 0; lane < count; lane++) {
      responses.push(await socket.turn({ store: false, input, stream_id: `lane ${lane}` }));
    }

    expect(await socket.refused(after(responses[0]))).toMatchObject(NOT_FOUND);
    expect((await socket.turn(after(responses[1]))).status).toBe("completed");
  });
});
