// The mistakes that the mock model makes. Each has the `repairs` that Callsign should count for it,
// and a `reply` that takes the intended call and returns the frames of a Chat Completions stream.
// One that only the model can correct also has `isTold`, which reads the prompt's last message.

import { callsReply, finish, fragment, say, think } from "../../../test/support/chat-frames.ts";
import { qwen3Coder } from "./syntaxes.ts";

const THOUGHT = "I know which tool comes next.";

/** Cuts text into pieces as short as tokens, so that every marker spans several frames. */
const pieces = (text) => text.match(/.{1,5}/gs);

/** The last character has a frame of its own, as a stray brace does when it is a token. */
const streamCall = (name, args) => [
  fragment({ index: 0, id: "native_0", name, args: "" }),
  ...[...pieces(args.slice(0, -1)), args.at(-1)].map((piece) =>
    fragment({ index: 0, args: piece }),
  ),
  ...finish("tool_calls"),
];

export const leaked = (syntax) => ({
  repairs: ["call_recovered"],
  reply: (...call) => [...pieces(`Let me see.\n\n${syntax(...call)}`).map(say), ...finish()],
});

export const leakedWithoutOpeningTag = {
  repairs: ["call_recovered"],
  reply: (...call) => [
    ...pieces(qwen3Coder(...call).replace("<tool_call>\n", "")).map(say),
    ...finish(),
  ],
};

export const leftInReasoning = (syntax) => ({
  repairs: ["call_in_reasoning"],
  reply: (...call) => [...pieces(`${THOUGHT}\n${syntax(...call)}`).map(think), ...finish()],
});

const misnamed = (rename) => ({
  repairs: ["name_mended"],
  reply: (name, args) => streamCall(rename(name), JSON.stringify(args)),
});

export const capitalisedName = misnamed((name) => name[0].toUpperCase() + name.slice(1));
export const lowerCaseName = misnamed((name) => name.toLowerCase());
export const channelInName = misnamed((name) => `${name}<|channel|>commentary`);

/** Reasons first, so that the client has part of the reply before the JSON turns out broken. */
const brokenJson = (damage) => ({
  repairs: ["json_mended"],
  reply: (name, args) => [think(THOUGHT), ...streamCall(name, damage(JSON.stringify(args)))],
});

export const trailingComma = brokenJson((json) => `${json.slice(0, -1)},}`);
export const extraBrace = brokenJson((json) => `${json}}`);
export const rawNewline = brokenJson((json) => json.replaceAll("\\n", "\n"));

export const encodedTwice = {
  repairs: ["arguments_decoded"],
  reply: (name, args) => streamCall(name, JSON.stringify(JSON.stringify(args))),
};

/** Sends the last argument, which must be a number, a boolean or a list, as a JSON string. */
export const wrongShape = {
  repairs: ["value_mended"],
  reply(name, args) {
    const [key, value] = Object.entries(args).at(-1);
    return streamCall(name, JSON.stringify({ ...args, [key]: JSON.stringify(value) }));
  },
};

/** Leaves out the first argument, which must be required, until a tool result names it. */
export const missingField = {
  repairs: ["call_invalid", "asked_again"],
  reply(name, args) {
    const rest = Object.fromEntries(Object.entries(args).slice(1));
    return [think(THOUGHT), ...callsReply([name, rest])];
  },
  isTold: ({ role, content }, _name, args) =>
    role === "tool" && content.includes(Object.keys(args)[0]),
};

/** Says nothing after a tool's result, and reports no usage, until it is told so. */
export const emptyReply = {
  repairs: ["reply_empty", "asked_again"],
  reply: () => [say(""), finish()[0], "[DONE]"],
  isTold: ({ content }) => content.includes("Your last reply was empty."),
};

/** Reasons and then stops, until it is told so. */
export const onlyReasoning = { ...emptyReply, reply: () => [think(THOUGHT), ...finish()] };
