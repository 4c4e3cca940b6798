import { describe, expect, it } from "vitest";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import * as chat from "../support/chat-frames.ts";
import { temporaryDatabase } from "../support/database.ts";
import { callsOf, output, WEATHER } from "../support/items.ts";
import * as responses from "../support/responses-frames.ts";

const streamOf = (...items) => [...responses.streamOf(...items), responses.terminal(items)];
const thought = responses.reasoning({ content: responses.thoughtsOf("Hm.") });

const REPLIES = {
  chat: { call: [chat.think("Hm."), ...chat.callReply("Oslo")], text: chat.textReply() },
  responses: {
    call: streamOf(thought, responses.weatherCall("Oslo")),
    text: streamOf(responses.message("Sunny.")),
  },
};

describe.each(Object.keys(REPLIES))("the history that a %s upstream is sent", (protocol) => {
  it("is the same from a router that has kept the last turn's bytes as from a new one", async () => {
    const { call, text } = REPLIES[protocol];
    const db = temporaryDatabase();
    const { callsign, engine } = await startWithEngine([], { db, upstream: { protocol } });
    const ids = [];

    async function turn(reply, body, parent = ids.at(-1)?.id) {
      const request = { tools: [WEATHER], previous_response_id: parent, ...body };
      engine.answer(reply);
      ids.push(await callsign.create(request));
      const kept = engine.lastBody;

      const upstreams = [{ name: "mock", urls: [engine.url], protocol }];
      const fresh = await startCallsign({ db, upstreams });
      await fresh.create({ ...request, store: false });
      await fresh.stop();
      expect(kept).toEqual(engine.lastBody);
    }
    const answer = (result) => ({ input: [output(callsOf(ids.at(-1))[0].call_id, result)] });

    await turn(call, { input: "Weather?" });
    await turn(call, answer("é€🌞".repeat(20_000)));
    await turn(call, answer(`${"x".repeat(300_000)}\ud83d`));
    await turn(text, answer("Short."));
    // The reasoning of the loop that has ended is now left out, in the middle of what was kept.
    await turn(text, { input: "And now?" });
    await turn(text, { input: "Again", instructions: "Be brief." });
    await turn(text, { input: "A fork" }, ids[3].id);
    await turn(text, { input: "On" });

    expect((await callsign.repairs()).history_text_invalid).toBe(6);
  });
});
