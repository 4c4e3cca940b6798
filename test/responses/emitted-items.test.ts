import { describe, expect, it } from "vitest";
import { startWatched } from "../api/watched.ts";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { HISTORIES } from "../support/histories.ts";
import { output, typesOf, user } from "../support/items.ts";
import * as up from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";

const TIME = "2026-01-01T00:00:00Z";
const done = { status: "completed" };

/** What an upstream may put in a response that leaves the client nothing to run. */
const EMITTED = [
  { type: "current_time_reminder", id: "time_up", current_time: TIME },
  { type: "reasoning_deadline", id: "deadline_up", deadline: TIME, reason: "activated" },
  { type: "not_invented_yet", id: "new_up", role: "developer", value: 1 },
  { type: "clock_call", id: "clock_up", call_id: "c1" },
  { type: "clock_call_output", id: "clock_out_up", call_id: "c1", output: TIME },
  { type: "video_read_call", id: "video_up", call_id: "c2", execution: "server", ...done },
  { type: "video_read_call_output", id: "video_out_up", call_id: "c2", output: "Dark.", ...done },
  up.weatherCall("Oslo"),
  { ...output("call_up_Oslo"), id: "fco_up", ...done },
  {
    type: "agent_message",
    id: "amsg_up",
    author: "/root",
    recipient: "/root/a",
    content: [{ type: "text", text: "Go on." }],
  },
];

/** A call that the upstream began to run, and whose output never came. */
const UNFINISHED = {
  type: "shell_call",
  id: "sh_up",
  call_id: "c3",
  environment: { type: "container_reference", container_id: "cntr_1" },
  action: { commands: ["ls"] },
  ...done,
};

const REPLY = up.replyOf(...EMITTED, UNFINISHED, up.message("First."));

describe("the items that an upstream emits", () => {
  it.each(HISTORIES)("go back to it in $history", async ({ begin }) => {
    const { callsign, engine } = await startResponses([REPLY, up.replyOf(up.message())]);
    const turn = await begin(callsign);
    const first = await turn({ input: [user("Hi")] });
    expect(typesOf(first.output)).toEqual([...typesOf(EMITTED), "shell_call", "message"]);

    await turn({ input: [user("More")] });
    const sent = engine.lastBody.input.slice(1);
    expect(sent.slice(0, 3)).toEqual(EMITTED.slice(0, 3));
    expect(typesOf(sent)).toEqual([
      ...typesOf(EMITTED.slice(0, -1)),
      "message",
      "message",
      "message",
    ]);
  });

  it.each(BACKENDS)(
    "can be replayed to $backend, or added to a conversation there",
    async ({ start, says, promptOf }) => {
      const source = await startResponses([REPLY]);
      const items = [user("Hi"), ...(await source.callsign.create({ input: "Hi" })).output];
      const { callsign, engine } = await start([says()]);
      const shown = inOrder("Hi", "get_weather", "sunny", "Go on.", "First.", "More");

      await callsign.create({ input: [...items, user("More")] });
      expect(promptOf(engine)).toMatch(shown);
      const { id } = await callsign.post("/v1/conversations", { items });
      await callsign.create({ conversation: id, input: "More" });
      expect(promptOf(engine)).toMatch(shown);
    },
  );

  it("get a call_id where the client needs one to answer", async () => {
    const made = {
      type: "local_shell_call",
      id: "lsh_up",
      action: { type: "exec", command: ["ls"] },
      ...done,
    };
    const { callsign } = await startResponses([up.replyOf(made), up.replyOf(up.message())]);
    const [call] = (await callsign.create({ input: "Hi" })).output;

    const answer = { type: "local_shell_call_output", call_id: call.call_id, output: "a.txt" };
    expect((await callsign.create({ input: [user("Hi"), call, answer] })).status).toBe("completed");
  });

  it("do not include its own compaction, which no later turn could open", async () => {
    const compaction = { type: "compaction", id: "cmp_up", encrypted_content: "gAAAAAB" };
    const { callsign, engine } = await startResponses([up.replyOf(compaction, up.message())]);
    const { response } = await callsign.stream({ input: "Hi" });
    expect(typesOf(response.output)).toEqual(["message"]);

    await callsign.create({ previous_response_id: response.id, input: "More" });
    expect(engine.lastBody.input.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
  });
});

describe("an item of an unknown type", () => {
  it.each([
    ["has no id", { type: "not_invented_yet" }],
    ["has a user's role", { type: "mesage", id: "msg_1", role: "user", content: "Hi" }],
  ])("is a 400 when it %s, as no response held it", async (_, item) => {
    const { refusedTurn } = await startWatched();
    expect(await refusedTurn({ input: [item] })).toMatchObject({
      status: 400,
      param: "input[0].type",
    });
  });
});
