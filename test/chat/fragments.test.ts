import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { finish, fragment } from "../support/chat-frames.ts";
import { callsOf, signaturesOf, tool, typesOf } from "../support/items.ts";

/** Each element is a chunk: one `tool_calls` entry, or a list of them. */
async function read(chunks, upstream = {}) {
  const frames = chunks.map((chunk) => fragment(...[chunk].flat()));
  const { callsign } = await startWithEngine([[...frames, ...finish("tool_calls")]], { upstream });
  const needy = { ...tool("f"), parameters: { type: "object", required: ["x"] } };
  const tools = [needy, ...["g", "get_weather", "get_weather_now"].map((name) => tool(name))];
  return { ...(await callsign.stream({ input: "Hi", tools })), repairs: await callsign.repairs() };
}

const X1 = '{"x":1}';
const X2 = '{"x":2}';
const BOTH = [`f(${X1})`, `g(${X2})`];
const TWICE = [`f(${X1})`, `f(${X2})`];

// biome-ignore format: a row is easier to read as one fragment on each line
const DIALECTS = [
  ["no index", BOTH, "call_index_missing", [
    { id: "a", name: "f", args: '{"x":' },
    { args: "1}" },
    { id: "b", name: "g", args: X2 },
  ]],
  ["neither index nor id", TWICE, "call_id_missing", [
    { name: "f", args: X1 },
    { name: "f", args: X2 },
  ]],
  ["index 0 for every call", ["f({})", "f({})"], "call_index_reused", [
    { index: 0, id: "a", name: "f", args: "{}" },
    { index: 0, id: "b", name: "f", args: "{}" },
  ]],
  ["two calls in a chunk, and fragments in turns", BOTH, undefined, [
    [{ index: 0, id: "a", name: "f" }, { index: 1, id: "b", name: "g" }],
    { index: 1, args: '{"x":' },
    { index: 0, args: X1 },
    { index: 1, args: "2}" },
  ]],
  ["empty ids", BOTH, "call_id_missing", [
    { index: 0, id: "", name: "f", args: X1 },
    { index: 1, id: "", name: "g", args: X2 },
  ]],
  ["one id for two calls", TWICE, "call_id_reused", [
    { index: 0, id: "dup", name: "f", args: X1 },
    { index: 1, id: "dup", name: "f", args: X2 },
  ]],
  ["a late id", [`f(${X1})`], undefined, [
    { index: 0, id: null, name: "f", args: '{"x":' },
    { index: 0, id: "a", args: "1}" },
  ]],
  ["a late name", [`f(${X1})`], undefined, [
    { index: 0, id: "a", args: '{"x":' },
    { index: 0, name: "f", args: "1}" },
  ]],
  ["a new id on every fragment", [`f(${X1})`], undefined, [
    { index: 0, id: "a", name: "f", args: '{"x":' },
    { index: 0, id: "b", args: "1}" },
  ]],
  ["empty fields on later fragments", [`f(${X1})`], undefined, [
    { index: 0, id: "a", name: "f", args: '{"x":' },
    { index: 0, id: "", name: "", args: "1}" },
    { index: 1, id: "", name: "", args: "" },
  ]],
  ["an index that counts fragments", [`f(${X1})`], "call_index_changed", [
    { index: 0, id: "a", name: "f", args: '{"x":' },
    { index: 1, args: "1}" },
  ]],
  ["a name in pieces", [`get_weather_now(${X1})`], undefined, [
    { index: 0, id: "a", name: "get_" },
    { index: 0, name: "weather" },
    { index: 0, name: "_now", args: X1 },
  ]],
  ["the whole call sent again", [`f(${X1})`], "arguments_repeated", [
    { index: 0, id: "a", name: "f", args: '{"x":' },
    { index: 0, args: "1}" },
    { index: 0, id: "a", name: "f", args: X1 },
  ]],
  ["an empty object before the real arguments", [`f(${X1})`], "arguments_repeated", [
    { index: 0, id: "a", name: "f", args: "{}" },
    { index: 0, args: X1 },
  ]],
  ["honest pieces that look cumulative", ['g({"a":{"a":1}})'], undefined, [
    { index: 0, id: "a", name: "g", args: '{"a":' },
    { index: 0, args: '{"a":1}}' },
  ]],
  ["the whole call sent again, spaced differently", [`f(${X1})`], "arguments_repeated", [
    { index: 0, id: "a", name: "f", args: X1 },
    { index: 0, id: "a", name: "f", args: '{ "x": 1 }' },
  ]],
  ["required arguments under a new id", [`f(${X1})`], undefined, [
    { index: 0, id: "a", name: "f", args: "" },
    { index: 0, id: "b", name: "f", args: X1 },
  ]],
  ["required arguments under a new index", [`f(${X1})`], undefined, [
    { index: 0, id: "a", name: "f", args: "" },
    { index: 1, id: "a", name: "f", args: X1 },
  ]],
  ["one id and index, and a first call that needs no arguments", ["g({})", `f(${X1})`], "call_id_reused", [
    { index: 0, id: "a", name: "g", args: "" },
    { index: 0, id: "a", name: "f", args: X1 },
  ]],
  ["arguments as an object", [`f(${X1})`], undefined, [
    { index: 0, id: "a", name: "f", args: { x: 1 } },
  ]],
  ["an extra brace on its own", [`f(${X1})`], "json_mended", [
    { index: 0, id: "a", name: "f", args: X1 },
    { index: 0, args: "}" },
  ]],
  ["a code fence that ends on its own", [`f(${X1})`], "json_mended", [
    { index: 0, id: "a", name: "f", args: `\`\`\`json\n${X1}` },
    { index: 0, args: "\n```" },
  ]],
  ["no arguments", ["f({})", "g({})"], "arguments_empty", [
    { index: 0, id: "a", name: "f", args: "" },
    { index: 1, id: "b", name: "g" },
  ]],
];

// biome-ignore format: as above
const AMBIGUOUS = [
  ["arguments without a name", [{ index: 0, id: "a", args: X1 }]],
  ["the same call twice, with nothing to tell an echo by", [
    { name: "f", args: X1 },
    { name: "f", args: X1 },
  ]],
  ["a second object without a name", [
    { index: 0, id: "a", name: "f", args: X1 },
    { index: 0, args: X2 },
  ]],
  ["a call that has only an id", [{ index: 0, id: "a" }]],
  ["a call of another type", [{ index: 0, id: "a", type: "custom", custom: { name: "f" } }]],
  ["no call at all, though the finish says so", []],
  ["a second name for an unfinished call", [
    { index: 0, id: "a", name: "f", args: "" },
    { index: 0, id: "a", name: "g", args: X1 },
  ]],
  ["optional arguments under a new id", [
    { index: 0, id: "a", name: "g", args: "" },
    { index: 0, id: "b", name: "g", args: X1 },
  ]],
  ["an empty object after the same call's arguments", [
    { index: 0, id: "a", name: "f", args: X1 },
    { index: 0, id: "a", name: "f", args: "{}" },
  ]],
  ["two objects glued together", [{ index: 0, id: "a", name: "f", args: X1 + X2 }]],
];

describe("tool-call fragments", () => {
  it.each(DIALECTS)("give the right calls with %s", async (_, signatures, repair, chunks) => {
    const { response, repairs } = await read(chunks);

    expect(response.status).toBe("completed");
    expect(signaturesOf(response)).toEqual(signatures);
    if (repair) expect(repairs).toHaveProperty(repair);
    else expect(repairs).toEqual({});
  });

  it.each(AMBIGUOUS)("fail the turn and release no call with %s", async (_, chunks) => {
    const { response, events } = await read(chunks);

    expect(response.status).toBe("failed");
    expect(callsOf(response).filter(({ status }) => status === "completed")).toEqual([]);
    expect(typesOf(events)).not.toContain("response.output_item.done");
  });
});

describe("cumulative arguments", () => {
  const growing = ['{"x":', '{"x":', '{"x":{"x":1', '{"x":{"x":1}}', '{"x":{"x":1}}'].map(
    (args) => ({
      index: 0,
      id: "a",
      name: "f",
      args,
    }),
  );

  it("are sent once each when the upstream is known for them", async () => {
    const { response, repairs } = await read(growing, { cumulative_arguments: true });

    expect(signaturesOf(response)).toEqual(['f({"x":{"x":1}})']);
    expect(repairs.arguments_cumulative).toBe(1);
  });

  it("are never guessed at, but the failure names the setting", async () => {
    const { response } = await read(growing);
    expect(response.error.message).toContain("cumulative_arguments: true");
  });

  it("fail the turn when one takes back what was sent", async () => {
    const chunks = [growing[0], { index: 0, args: '{"y":1}' }];
    const { response } = await read(chunks, { cumulative_arguments: true });
    expect(response.error.message).toContain("does not continue");
  });
});
