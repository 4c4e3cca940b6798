import { finish, fragment, say, think } from "../support/chat-frames.ts";
import { callsOf } from "../support/items.ts";

// A tool with a schema, and the ways in which a Chat engine can report a call to it.

export const LOOK = {
  type: "function",
  name: "look",
  parameters: {
    type: "object",
    properties: {
      q: { type: "string" },
      limit: { type: "integer" },
      tags: { anyOf: [{ type: "array", items: { type: "string" } }, { type: "null" }] },
    },
    required: ["q"],
    additionalProperties: false,
  },
};

export const ASK = { input: "Find pears", tools: [LOOK] };
export const STRICT_ASK = { ...ASK, tools: [{ ...LOOK, strict: true }] };

export const PEARS = '{"q":"pears"}';
export const leaked = (given = PEARS, name = "look") =>
  `<tool_call>{"name":"${name}","arguments":${given}}</tool_call>`;

/** A whole stream in which the model reasons, and then calls `look`. */
export function thinksThenLooks(args, thought = "Hm.") {
  return [think(thought), fragment({ index: 0, id: "a", name: "look", args }), ...finish()];
}

/** A whole stream that says this text, cut at these offsets. */
export function saysInPieces(text, offsets, ending = finish()) {
  const cuts = [0, ...offsets.map((each) => each % (text.length + 1)), text.length];
  cuts.sort((one, other) => one - other);
  return [...cuts.slice(1).map((end, at) => say(text.slice(cuts[at], end))), ...ending];
}

/** The calls that a client would run, each as its name and its parsed arguments. */
export function runnable(response) {
  const done = callsOf(response).filter(({ status }) => status === "completed");
  return done.map(({ name, arguments: given }) => [name, JSON.parse(given)]);
}
