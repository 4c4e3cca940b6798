import { describe, expect, it } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { startEngine, status } from "../support/engine.ts";
import { shopTool, startShop, uses } from "../support/mcp-server.ts";

const CONTENT_EVENTS = ["upstream_request", "upstream_status", "upstream_data", "event_sent"];

/** Each event of a turn in a line, with the repeats of a line left out. */
function linesOf(events) {
  return events
    .map(({ type, upstream, name, status, error }) =>
      [type, upstream, name, status, error && "with an error"].filter(Boolean).join(" "),
    )
    .filter((line, at, lines) => line !== lines[at - 1]);
}

/**
 * Streams one turn, and returns what an observer was sent. The first upstream fails once, its
 * fallback calls an MCP tool, and the first upstream then writes the answer.
 */
async function observeTurn({ wantsContent }) {
  const [turns, turnEvents, serverEvents] = [[], [], []];
  const observer = {
    observe: (event) => serverEvents.push(event),
    turnStarted(turn) {
      turns.push(turn);
      return { wantsContent, observe: (event) => turnEvents.push(event) };
    },
  };

  const shop = await startShop();
  const engines = {
    first: await startEngine(status(500, "Out of memory"), textReply("Done.")),
    fallback: await startEngine(uses("buy", { item: "tea" })),
  };
  const upstreams = Object.entries(engines).map(([name, engine]) => {
    engine.list({ id: "test-model" });
    return { name, urls: [engine.url], models: ["test-model"] };
  });
  const callsign = await startCallsign(
    { upstreams, mcp: { allow: [shop.url] } },
    { routerOptions: { observers: [observer] } },
  );

  const streamed = await callsign.stream({ input: "Go", tools: [shopTool(shop)] });
  return { turns, turnEvents, serverEvents, ...streamed };
}

describe("an observer", () => {
  it("is sent a failed attempt, the failover and an MCP call in their order", async () => {
    const { turns, turnEvents, serverEvents, response } = await observeTurn({});

    expect(turns).toMatchObject([{ tenant: "default", request: { model: "test-model" } }]);
    expect(linesOf(turnEvents)).toEqual([
      "attempt_started first",
      "attempt_ended with an error",
      "attempt_started fallback",
      "attempt_ended",
      "tool_call_started buy",
      "tool_call_ended buy",
      "attempt_started first",
      "attempt_ended",
      "turn_ended",
    ]);
    expect(turnEvents).toHaveLength(9);
    expect(turnEvents.at(-1)).toMatchObject({
      result: { response: { id: response.id, status: "completed" }, hasSideEffects: true },
      stats: { upstream: "first" },
    });
    expect(serverEvents.filter(({ type }) => type === "attempt_failed")).toMatchObject([
      { upstream: "first", kind: "failed" },
    ]);
  });

  it("is sent no content unless it asks for it", async () => {
    const { turnEvents } = await observeTurn({ wantsContent: false });

    expect(turnEvents.filter(({ type }) => CONTENT_EVENTS.includes(type))).toEqual([]);
  });

  it("is sent each attempt's exchange, and every event of the stream, if it asks", async () => {
    const { turnEvents, events } = await observeTurn({ wantsContent: true });
    const exchange = (code) => ["upstream_request", `upstream_status ${code}`, "upstream_data"];

    expect(linesOf(turnEvents.filter(({ type }) => /^(attempt|upstream)_/.test(type)))).toEqual([
      ...["attempt_started first", ...exchange(500), "attempt_ended with an error"],
      ...["attempt_started fallback", ...exchange(200), "attempt_ended"],
      ...["attempt_started first", ...exchange(200), "attempt_ended"],
    ]);
    const sent = turnEvents.flatMap(({ type, event }) => (type === "event_sent" ? event.type : []));
    expect(sent).toEqual(events.map(({ type }) => type));
    expect(turnEvents.at(-1).type).toBe("turn_ended");
  });
});
