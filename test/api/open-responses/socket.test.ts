// Most rules for WebSockets and steering hold in every dialect, and are tested in test/socket.

import { describe, expect, it } from "vitest";
import { parseSettings } from "../../../src/config/parse-settings.ts";
import { formatPath } from "../../../src/protocol/parse.ts";
import { finish, say, textReply, think } from "../../support/chat-frames.ts";
import { held } from "../../support/engine.ts";
import { textOf, typesOf, user } from "../../support/items.ts";
import { promptOf } from "../watched.ts";
import { startSocket } from "./start.ts";

describe("under Open Responses, a WebSocket", () => {
  it("has an age limit of an hour, unless another is set", () => {
    const upstreams = [{ urls: ["http://127.0.0.1:8000/v1"] }];
    const anHour = parseSettings({ upstreams, timeouts: { websocket: 3600 } }, formatPath);

    expect(parseSettings({ upstreams }, formatPath).timeouts).toEqual(anHour.timeouts);
  });

  it("starts a new chain from a compacted window, whose id continues nothing", async () => {
    const answers = [textReply("OLD ANSWER"), textReply("THE SUMMARY"), textReply()];
    const { socket, callsign, engine } = await startSocket(answers);
    const first = await socket.turn({ input: "First", store: false });
    const { id, output } = await callsign.post("/v1/responses/compact", {
      model: "test-model",
      input: [user("First"), ...first.output],
    });

    const refusal = await socket.refused({ previous_response_id: id, input: "Next" });
    expect([refusal.status, refusal.code]).toEqual([400, "previous_response_not_found"]);

    await socket.turn({ input: [...output, user("Next")], store: false });
    expect(promptOf(engine).join()).toMatch(/^First.*THE SUMMARY\W+Next$/s);
    expect(promptOf(engine).join()).not.toContain("OLD ANSWER");
  });
});

describe("under Open Responses, a steer", () => {
  it("leaves what was streamed as it was, in the parent and in the next prompt", async () => {
    const answer = held([think("Hm."), say("One ")], [say("two."), think("Unwanted"), ...finish()]);
    const { socket, callsign, engine } = await startSocket([
      answer,
      [think("So."), ...textReply()],
    ]);
    const id = await socket.begin({ input: "First" });
    await socket.until("response.output_text.delta");
    socket.steer(id, "Steer");
    await socket.until("response.steer.accepted");
    answer.release();

    const parent = await socket.end();
    const successor = await socket.end();
    expect(parent.incomplete_details).toEqual({ reason: "steered" });
    expect([textOf(parent, "reasoning"), textOf(parent)]).toEqual(["Hm.", "One two."]);
    expect(await callsign.get(`/v1/responses/${id}`)).toEqual(parent);

    expect(successor.previous_response_id).toBe(id);
    expect(promptOf(engine)).toEqual(["First", "One two.", "Steer"]);
    expect(
      typesOf(socket.frames).filter((type) => type === "response.reasoning.delta"),
    ).toHaveLength(2);
  });
});
