import { describe, expect, it } from "vitest";
import { signaturesOf, typesOf, WEATHER } from "../support/items.ts";
import {
  about,
  added,
  argumentsDelta,
  CREATED,
  done,
  eventsOf,
  message,
  reasoning,
  replyOf,
  streamOf,
  terminal,
  textDelta,
  weatherCall,
} from "../support/responses-frames.ts";
import { CLIENTS, responseTo, startResponses } from "../support/responses-upstream.ts";

const PARIS = weatherCall("Paris");
const TOKYO = weatherCall("Tokyo");
const ONE = ['get_weather({"city":"Paris"})'];
const BOTH = [...ONE, 'get_weather({"city":"Tokyo"})'];

const renamed = (item) => ({ ...item, id: `${item.id}_2`, call_id: `${item.call_id}_2` });
const without = (item, ...fields) =>
  Object.fromEntries(Object.entries(item).filter(([field]) => !fields.includes(field)));
const anonymous = (item) => without(item, "id", "call_id");
const begun = (item, index, text) => [added(item, index), argumentsDelta(item, index, text)];
const opening = (text) => ({ ...added(PARIS), item: { ...PARIS, arguments: text } });

/** Copilot's way: a new id of 400 characters in every event. */
function rotateIds(frames) {
  let count = 0;
  const fresh = (key, value) => (/^(item_)?id$/.test(key) ? `${count++}`.padEnd(400, "x") : value);
  return JSON.parse(JSON.stringify(frames, fresh));
}

const CALLS = [
  ["does nothing wrong", replyOf(PARIS, TOKYO), BOTH, {}],
  [
    "changes both ids in the terminal response",
    [...streamOf(PARIS), terminal([renamed(PARIS)])],
    ONE,
    { ids_changed: 1 },
  ],
  [
    "changes only the call_id",
    [...streamOf(PARIS), terminal([{ ...PARIS, call_id: "other" }])],
    ONE,
    { ids_changed: 1 },
  ],
  [
    "changes ids in the done event",
    [...begun(PARIS, 0), done(renamed(PARIS)), terminal([PARIS])],
    ONE,
    { ids_changed: 1 },
  ],
  ["changes the id in every event", rotateIds(replyOf(PARIS, TOKYO)), BOTH, { ids_changed: 2 }],
  [
    "reorders calls",
    [...streamOf(PARIS, TOKYO), terminal([TOKYO, PARIS])],
    BOTH,
    { calls_reordered: 1 },
  ],
  [
    "reorders calls that only their item ids tell apart",
    [
      ...begun(PARIS, 0, "{"),
      ...begun(TOKYO, 1, "{"),
      terminal([TOKYO, PARIS].map((item) => without(item, "call_id"))),
    ],
    BOTH,
    { calls_reordered: 1, arguments_extended: 2 },
  ],
  [
    "reorders calls and numbers their item ids by position",
    [
      ...streamOf(PARIS, TOKYO),
      terminal([
        { ...TOKYO, id: PARIS.id },
        { ...PARIS, id: TOKYO.id },
      ]),
    ],
    BOTH,
    { calls_reordered: 1, ids_changed: 2 },
  ],
  [
    "reorders calls and drops their ids",
    [...streamOf(PARIS, TOKYO), terminal([TOKYO, PARIS].map(anonymous))],
    BOTH,
    { calls_reordered: 1 },
  ],
  [
    "reorders calls that only their namespaces tell apart",
    [
      ...streamOf({ ...PARIS, namespace: "a" }, { ...renamed(PARIS), namespace: "b" }),
      terminal(["b", "a"].map((namespace) => ({ ...anonymous(PARIS), namespace }))),
    ],
    [...ONE, ...ONE],
    { calls_reordered: 1 },
  ],
  [
    "makes the same call twice, and changes the ids",
    [
      ...streamOf(PARIS, { ...TOKYO, ...anonymous(PARIS) }),
      terminal([PARIS, PARIS].map(anonymous)),
    ],
    [...ONE, ...ONE],
    {},
  ],
  ["gives two calls one call_id", replyOf(PARIS, { ...TOKYO, call_id: PARIS.call_id }), BOTH, {}],
  [
    "gives every call index 0",
    [...eventsOf(PARIS), ...eventsOf(TOKYO), terminal([PARIS, TOKYO])],
    BOTH,
    {},
  ],
  [
    "ends with arguments that extend the streamed ones",
    [...begun(PARIS, 0, '{"city":'), terminal([PARIS])],
    ONE,
    { arguments_extended: 1 },
  ],
  [
    "spells the same arguments differently",
    [...streamOf(PARIS), terminal([{ ...PARIS, arguments: '{ "city": "Paris" }' }])],
    ONE,
    { arguments_respelt: 1 },
  ],
  ["sends arguments without deltas", [added(PARIS), done(PARIS), terminal([PARIS])], ONE, {}],
  [
    "announces whole arguments, then repeats them after an empty delta",
    [opening(PARIS.arguments), argumentsDelta(PARIS, 0, ""), ...replyOf(PARIS).slice(2)],
    ONE,
    {},
  ],
  [
    "announces the start of the arguments, and goes on with an inner object",
    [opening('{"at":'), argumentsDelta(PARIS, 0, '{"x":1}}'), terminal([])],
    ['get_weather({"at":{"x":1}})'],
    { terminal_without_calls: 1 },
  ],
  [
    "sends no arguments at all",
    replyOf({ ...PARIS, arguments: "" }),
    ["get_weather({})"],
    { arguments_empty: 1 },
  ],
  [
    "ends with a call that it never streamed",
    [...streamOf(TOKYO), terminal([PARIS, TOKYO])],
    BOTH.toReversed(),
    { item_only_in_terminal: 1 },
  ],
  [
    "never announces a call",
    [...eventsOf(PARIS).slice(1), terminal([PARIS])],
    ONE,
    { item_unannounced: 1 },
  ],
  [
    "never announces a second call at the first one's index",
    [...eventsOf(PARIS), ...eventsOf(TOKYO).slice(1), terminal([PARIS, TOKYO])],
    BOTH,
    { item_unannounced: 1 },
  ],
  ["announces a call twice", [added(PARIS), ...eventsOf(PARIS), terminal([PARIS])], ONE, {}],
  ["closes a call twice", [...eventsOf(PARIS), done(PARIS), terminal([PARIS])], ONE, {}],
  [
    "names a call and its namespace late",
    [
      ...begun(without(PARIS, "name"), 0),
      done({ ...PARIS, namespace: "a" }),
      terminal([{ ...PARIS, namespace: "a" }]),
    ],
    ONE,
    {},
  ],
  [
    "lists no output at the end",
    [...streamOf(PARIS), terminal([])],
    ONE,
    { terminal_without_calls: 1 },
  ],
];

const SUNNY = message();
const FIRST = message("Looking.", { id: "msg_up_1" });
const sunnyDone = about(SUNNY, 0, "output_text.done", { text: "Sunny." });

const TEXTS = [
  [
    "streams text after reasoning without announcing it",
    [...streamOf(reasoning()), textDelta(SUNNY, 1), terminal([reasoning(), SUNNY])],
    ["", "Sunny."],
    { item_unannounced: 1 },
  ],
  [
    "streams a second message unannounced at the first one's index",
    [...eventsOf(FIRST), textDelta(SUNNY, 0), done(SUNNY), terminal([FIRST, SUNNY])],
    ["Looking.", "Sunny."],
    { item_unannounced: 1 },
  ],
  [
    "announces a message after its first text",
    [textDelta(SUNNY, 0, "Sun"), added(SUNNY), textDelta(SUNNY, 0, "ny."), terminal([SUNNY])],
    ["Sunny."],
    { item_unannounced: 1 },
  ],
  ["sends text without deltas", [added(SUNNY), sunnyDone, terminal([SUNNY])], ["Sunny."], {}],
  [
    "ends with more text than it streamed",
    [added(SUNNY), textDelta(SUNNY, 0, "Sun"), terminal([SUNNY])],
    ["Sunny."],
    { text_extended: 1 },
  ],
  [
    "trims its text at the end",
    [...streamOf(message("\nSunny.\n")), terminal([SUNNY])],
    ["\nSunny.\n"],
    {},
  ],
  [
    "joins its messages at the end",
    [...streamOf(FIRST, SUNNY), terminal([message("Looking.Sunny.")])],
    ["Looking.", "Sunny."],
    {},
  ],
  [
    "changes ids, and lists only the last of its messages",
    rotateIds([...streamOf(FIRST, SUNNY), terminal([SUNNY])]),
    ["Looking.", "Sunny."],
    { ids_changed: 2 },
  ],
  [
    "changes the id in every event",
    rotateIds(replyOf(reasoning(), SUNNY)),
    ["", "Sunny."],
    { ids_changed: 2 },
  ],
  ["streams nothing", [CREATED, terminal([SUNNY])], ["Sunny."], { item_only_in_terminal: 1 }],
];

describe.each(CLIENTS)("a $client client", ({ stream }) => {
  async function turnWith(frames, repairs) {
    const { callsign, engine } = await startResponses([frames]);
    const groups = ["a", "b"].map((name) => ({
      type: "namespace",
      name,
      description: "",
      tools: [WEATHER],
    }));
    const response = await responseTo(callsign, {
      input: "Hi",
      tools: [WEATHER, ...groups],
      stream,
    });

    expect(response).toMatchObject({ status: "completed", error: null });
    expect(await callsign.repairs()).toEqual(repairs);
    expect(engine.requests).toHaveLength(1);
    for (const { id } of response.output) expect(id).toMatch(/^(fc|msg|rs)_[\w-]{16,60}$/);
    return response;
  }

  it.each(CALLS)("gets each call once when the upstream %s", async (_, frames, calls, repairs) => {
    const response = await turnWith(frames, repairs);
    expect(signaturesOf(response)).toEqual(calls);
    expect(typesOf(response.output)).toEqual(calls.map(() => "function_call"));
  });

  it.each(TEXTS)("gets its text once when the upstream %s", async (_, frames, texts, repairs) => {
    const { output } = await turnWith(frames, repairs);
    expect(output.map(({ content }) => content.map(({ text }) => text).join(""))).toEqual(texts);
  });
});
