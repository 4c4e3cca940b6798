import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { typesOf, user } from "../support/items.ts";

// The default limits and an image of 4 MB, all at a thousandth of their size.
const limits = { history_bytes: 64_000, body_bytes: 32_000 };
const image_url = `data:image/png;base64,${"A".repeat(4000)}`;
const SCREENSHOT = { role: "user", content: [{ type: "input_image", image_url }] };
const context_management = [{ type: "compaction" }];

async function start(kind, own = limits) {
  const { callsign } = await startWithEngine([textReply()], { limits: own });
  let link = {};
  if (kind === "conversation")
    link.conversation = (await callsign.post("/v1/conversations", {})).id;

  async function turn(body, path = "/v1/responses") {
    const reply = await callsign.request("POST", path, { model: "test-model", ...link, ...body });
    if (kind === "chain" && reply.status === 200) link = { previous_response_id: reply.body.id };
    return reply;
  }
  return { callsign, turn, link };
}

describe.each(["chain", "conversation"])("a %s", (kind) => {
  it.each([
    ["an image", limits, [SCREENSHOT]],
    ["many items", { context_items: 40 }, Array(4).fill(user("Hi"))],
  ])("with %s in each turn goes on if compaction is on", async (_, own, input) => {
    const { turn } = await start(kind, own);
    let compactions = 0;
    for (let count = 0; count < 30; count++) {
      const { status, body } = await turn({ input, context_management });
      expect([status, body.status]).toEqual([200, "completed"]);
      if (typesOf(body.output).includes("compaction")) compactions++;
    }
    expect(compactions).toBeGreaterThan(1);
    expect(compactions).toBeLessThan(15);
    expect((await turn({ input: "Without compaction" })).status).toBe(200);
  });

  describe("that is past history_bytes", () => {
    async function startFull() {
      const started = await start(kind);
      let reply;
      do reply = await started.turn({ input: Array(7).fill(SCREENSHOT) });
      while (reply.status === 200);
      expect(reply.error.message).toContain("limits.history_bytes");
      return started;
    }

    it.each([
      ["context_management", { input: [SCREENSHOT], context_management }],
      ["a trigger", { input: [{ type: "compaction_trigger" }] }],
    ])("is compacted by %s, and then goes on", async (_, body) => {
      const { turn } = await startFull();
      expect(typesOf((await turn(body)).body.output)[0]).toBe("compaction");
      expect((await turn({ input: [SCREENSHOT] })).status).toBe(200);
    });

    it("is compacted by /responses/compact", async () => {
      const { turn } = await startFull();
      const { body } = await turn({}, "/v1/responses/compact");
      expect(typesOf(body.output).at(-1)).toBe("compaction");
    });
  });
});

it("compacts a conversation that appends alone have taken past history_bytes", async () => {
  const { callsign, turn, link } = await start("conversation");
  const items = Array(6).fill(SCREENSHOT);
  for (const _ of [1, 2, 3])
    await callsign.post(`/v1/conversations/${link.conversation}/items`, { items });

  const { body } = await turn({ input: "What changed?", context_management });
  expect(typesOf(body.output)).toEqual(["compaction", "message"]);
  expect((await turn({ input: "And now?" })).status).toBe(200);
});
