import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { UncheckableError } from "../../src/check/report/outcome.ts";
import { checkTrace } from "../../src/check/traces/check-trace.ts";
import { toSse } from "../support/engine.ts";
import { messageOf } from "../support/messages.ts";
import { chatFrames, chunk, ERROR_CHUNK, FIELDS, opening, piece } from "./build-chunks.ts";
import { callBlock, ERROR, messageEvents, textBlock } from "./build-messages.ts";
import { SOUND_CHATS } from "./chat-streams.ts";
import { SOUND_MESSAGES } from "./messages-streams.ts";
import { checkText, toLines } from "./run-check.ts";
import { text as responsesText } from "./sound-streams.ts";

const HEAD = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";

const objectsIn = (frames) => frames.filter((frame) => frame !== "[DONE]");
const pretty = (value) => JSON.stringify(value, undefined, 2);
const withId = (frames, id) => JSON.parse(JSON.stringify(frames).replace(/msg_1|chatcmpl-1/g, id));
const resultsOf = async (saved) => Object.values((await checkText(saved)).results);

const FORMS = {
  SSE: toSse,
  "SSE with CRLF": (frames) => toSse(frames).replaceAll("\n", "\r\n"),
  "SSE without its last line ends": (frames) => toSse(frames).trimEnd(),
  "SSE that was indented": (frames) => toSse(frames).replace(/^/gm, "    "),
  "SSE without blank lines": (frames) => toSse(frames).replaceAll("\n\n", "\n"),
  "the data lines that grep kept": (frames) => toSse(frames).replace(/^(?!data).*\n/gm, ""),
  "UTF-16": (frames) => Buffer.from(`\ufeff${toSse(frames)}`, "utf16le"),
  "curl -i": (frames) => HEAD + toSse(frames),
  "JSON Lines": (frames) => toLines(objectsIn(frames)),
  "a JSON array": (frames) => JSON.stringify(objectsIn(frames)),
  "jq's output": (frames) => objectsIn(frames).map(pretty).join("\n"),
};

function completion(id) {
  const tool_calls = ["a", id].map((each) => ({
    id: each,
    type: "function",
    function: { name: "get_weather", arguments: "{}" },
  }));
  const message = { role: "assistant", content: null, tool_calls };
  const choices = [{ index: 0, message, finish_reason: "tool_calls" }];

  return { ...FIELDS, object: "chat.completion", choices };
}

const messageWith = (id) => messageEvents("tool_use", [callBlock("a"), callBlock(id)]);
const chatWith = (id) =>
  chatFrames("tool_calls", opening(0, "a"), piece(0, "{}"), opening(1, id), piece(1, "{}"));

/** `streamWith` and `bodyWith` give two calls, of which the first has the id "a". */
const APIS = [
  {
    api: "Messages",
    streamWith: messageWith,
    bodyWith: (id) => messageOf(messageWith(id)),
    fault: { rule: "messages-call-id-unique", event: 5 },
    line: 17,
    details: ["msg_1, Messages, 11 events", "msg_1, Messages, not streamed"],
    text: messageEvents("end_turn", [textBlock("Hel", "lo")]),
    failure: ERROR,
    unended: "messages-end-present",
    streams: SOUND_MESSAGES,
  },
  {
    api: "Chat Completions",
    streamWith: chatWith,
    bodyWith: completion,
    fault: { rule: "chat-call-id-unique", event: 3 },
    line: 7,
    details: [
      "chatcmpl-1, Chat Completions, 7 events",
      "chatcmpl-1, Chat Completions, not streamed",
    ],
    text: chatFrames("stop", { content: "Hel" }, { content: "lo" }),
    failure: ERROR_CHUNK,
    unended: "chat-finish-present",
    streams: SOUND_CHATS,
  },
];

describe.each(APIS)("a saved reply of $api", ({ streamWith, bodyWith, fault, text, ...rest }) => {
  const [sound, faulty] = [streamWith("b"), streamWith("a")];

  it.each(Object.entries(FORMS))("is judged alike as %s", async (_, save) => {
    expect(await checkText(save(sound))).toMatchObject({ code: 0, findings: [] });
    expect(await checkText(save(faulty))).toMatchObject({ code: 1, findings: [fault] });
  });

  it.each(rest.streams)("has no finding with %s", async (_, stream) => {
    const saved = typeof stream === "string" ? stream : toSse(stream);

    expect(await checkText(saved)).toMatchObject({ code: 0, checks: [{ findings: [] }] });
  });

  it("is named by its id and its API, streamed or not, with the line of its fault", async () => {
    const { checks } = await checkText(HEAD + toSse(faulty) + HEAD + pretty(bodyWith("a")));

    expect(checks).toMatchObject([
      { detail: rest.details[0], findings: [{ ...fault, line: rest.line + 3 }] },
      { detail: rest.details[1], findings: [{ rule: fault.rule, event: null }] },
    ]);
  });

  it("is told from the others in its file", async () => {
    const three = [...text, ...withId(faulty, "second"), ...withId(sound, "third")];
    const bodies = [bodyWith("b"), bodyWith("a"), bodyWith("c")];

    for (const saved of [toSse(three), toLines(objectsIn(three)), toLines(bodies)]) {
      expect(await resultsOf(saved)).toEqual(["passed", "failed", "passed"]);
    }
    expect(await resultsOf(toSse([...text, ...faulty]))).toEqual(["passed", "failed"]);
  });

  it("is not completed by the retry that follows its cut", async () => {
    const saved = toSse([...text.slice(0, 3), ...withId(text, "retry")]);

    expect(await checkText(saved)).toMatchObject({
      broken: [rest.unended],
      results: { "response 1": "failed", "response 2": "passed" },
    });
  });

  it("has its failure quoted, which is no fault", async () => {
    expect(await checkText(toSse([...text.slice(0, 3), rest.failure]))).toMatchObject({
      code: 0,
      notes: "The response failed: The engine died.",
    });
  });

  it("never makes the checker throw anything but a refusal, with junk in any field", () => {
    const deep = `${"[".repeat(20_000)}${"]".repeat(20_000)}`;
    const junk = fc.oneof(fc.json({ maxDepth: 2 }), fc.constantFrom(deep, '{"toString":0}'));
    const samples = [toSse(sound), toSse(text), JSON.stringify(bodyWith("b"))];

    fc.assert(
      fc.property(fc.constantFrom(...samples), fc.nat(), junk, (saved, pick, value) => {
        const fields = [...saved.matchAll(/("\w+":)(?:"[^"\\]*"|\w+|\[\]|\{\})/g)];
        const { 0: field, 1: name, index } = fields[pick % fields.length];

        try {
          checkTrace(saved.slice(0, index) + name + value + saved.slice(index + field.length));
        } catch (error) {
          expect(error).toBeInstanceOf(UncheckableError);
        }
      }),
      { seed: 20_240_229, numRuns: 400 },
    );
  });
});

describe("a saved file", () => {
  const [messages, chat] = APIS.map(({ text }) => text);

  it("may hold replies of all three APIs", async () => {
    const { code, checks } = await checkText(toSse([...messages, ...chat, ...responsesText]));

    expect([code, checks.map(({ detail }) => detail.split(",")[0])]).toEqual([
      0,
      ["msg_1", "chatcmpl-1", "resp_1"],
    ]);
  });

  it("of Messages is excused its event: lines only if grep could have taken them", async () => {
    const grepped = await checkText(FORMS["the data lines that grep kept"](messages));
    const sentSo = await checkText(toSse(messages).replace(/^event.*\n/gm, ""));

    expect(grepped.notes).toMatch(/missing event: lines are not counted/);
    expect(sentSo.broken).toEqual(["messages-event-line"]);
  });

  it("of Messages has a fault if a call gets its input neither at its start nor later", async () => {
    const { start } = callBlock("a");
    const events = messageEvents("tool_use", [{ start: { ...start, input: undefined } }]);

    expect((await checkText(toSse(events))).broken).toEqual(["messages-call-input"]);
  });

  it("of Chat is one stream, even if each chunk has a role and an id of its own", async () => {
    const chunks = ["a", "b", "c"].map((content, at) => ({
      ...chunk({ role: "assistant", content }, at === 1 ? "stop" : null),
      id: `chatcmpl-${at}`,
    }));

    expect(await checkText(toLines(chunks))).toMatchObject({
      checks: [{ findings: [{ rule: "chat-id-stable" }, { rule: "chat-finish-last" }] }],
    });
  });

  it("of Chat may hold two of Azure's streams, which begin without a choice", async () => {
    const azure = [{ id: "", object: "", created: 0, model: "", choices: [] }, ...chat];

    expect(await resultsOf(toSse([...azure, ...azure]))).toEqual(["passed", "passed"]);
  });
});
