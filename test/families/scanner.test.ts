import { describe, expect, it } from "vitest";
import { chunksOf, openScanner, pairsOf, scan } from "./read.ts";
import { TOOLS, WRITERS } from "./samples.ts";

const PEARS = ["look", { q: "pears" }];
const NOW = ["now", {}];
const JSON_CALL = '{"name": "look", "arguments": {"q": "pears"}}';
const HERMES = WRITERS.hermes([PEARS]);
const XML = WRITERS.qwen3_coder([PEARS]);
const inXml = (inside) => `<tool_call><function=edit_file>${inside}</function></tool_call>`;

/** Scans a text whole and in small chunks, which must give the same result and lose nothing. */
function scanEveryWay(text, options) {
  const whole = scan([text], options);
  expect(whole.released + whole.held).toBe(text);
  for (const size of [1, 3]) expect(scan(chunksOf(text, size), options)).toEqual(whole);
  return whole;
}

describe("a leaked call", () => {
  it.each([
    ["prose", "Let me look.\n"],
    ["prose on its line", "Let me look: "],
    ["a closed fence", "```js\nlook()\n```\n"],
    ["a fence that holds a shorter one", "````\n```\n````\n"],
    ["a fence in a list", "1. Run\n   ```\n   x\n   ```\n"],
    ["inline code", "I use `look` and ``a`b``. "],
    ["backticks that close on their line", "```look``` it is.\n"],
    ["a stray backtick in an earlier paragraph", "It`s so.\n\n"],
    ["a stray backtick on the line before", "It`s so.\n"],
    ["a quoted tag and a stray backtick", "`<tool_call>` isn`t it.\n"],
    ["a mention of a fence", "I put it in ``` fences.\n\n"],
    ["a fence that closes on its line", "```js\nlook()\n```"],
    ["a fence after a long list marker", "10. ```js\n    x\n    ```\n"],
    ["a nested list item on its line", "1. Steps\n    - Look."],
    ["a block quote", "> pears\n\n"],
    ["a block quote on the line before", "> pears\n"],
    ["an arrow", "-> pears\n"],
    ["a mention of its tag", "<tool_call> is a tag.\n"],
    ["its tag alone", "<tool_call>\n"],
    ["a call that prose follows", `${HERMES} No, again.\n`],
    ["a call to another tool", `${WRITERS.hermes([["other", {}]])}\n`],
    [
      "a string that was never closed",
      '<tool_call>{"name": "look", "arguments": {"q": "pe\nOops.\n',
    ],
    ["a function that was never closed", "<tool_call><function=look>\n"],
    ["JSON that is no call", '{"answer": 1}\n'],
  ])("is found after %s", (_, before) => {
    expect(scanEveryWay(`${before}${HERMES}\n`)).toEqual({
      released: before,
      held: `${HERMES}\n`,
      calls: [{ name: "look", arguments: '{"q": "pears"}' }],
      family: "hermes",
    });
  });

  it("takes the whitespace at the start of the text with it", () => {
    expect(scanEveryWay(`\n\n${XML}`)).toMatchObject({ released: "", family: "qwen3_coder" });
  });

  it("may be followed by calls in other syntaxes", () => {
    const text = `${HERMES}\n${WRITERS.glm47([NOW])}\n${XML}`;
    const { held, calls } = scanEveryWay(text);
    expect([held, pairsOf(calls)]).toEqual([text, [PEARS, NOW, PEARS]]);
  });

  it("keeps its name as it was written, and gets the types of the tool that the name means", () => {
    const { calls } = scanEveryWay(WRITERS.qwen3_coder([["Edit_File", { line: 3 }]]));
    expect(calls).toEqual([{ name: "Edit_File", arguments: '{"line": 3}' }]);
  });

  it.each([
    [XML.replace("<tool_call>", ""), "qwen3_coder"],
    [XML.replace("</tool_call>", ""), "qwen3_coder"],
    ["<function=look><parameter=q>pears</parameter></function>", "qwen3_coder"],
    ['<function=look>{"q": "pears"}</function>', "qwen3_coder"],
    [`${JSON_CALL}\n</tool_call>`, "hermes"],
    [`<tool_call>${JSON_CALL}`, "hermes"],
    [WRITERS.glm45([PEARS]).replace("<tool_call>", ""), "glm47"],
    [WRITERS.minimax_m2([PEARS]).replace("<minimax:tool_call>", ""), "minimax_m2"],
    [WRITERS.kimi_k2([PEARS]).replace(/<\|tool_calls_section_\w+\|>/g, ""), "kimi_k2"],
    [WRITERS.deepseek_v32([PEARS]).replaceAll("｜DSML｜", ""), "deepseek_v32"],
    [WRITERS.gemma4([PEARS]).replace("<|tool_call>", ""), "gemma4"],
    [
      '<|channel|>commentary to=functions.look <|constrain|>json<|message|>{"q": "pears"}',
      "harmony",
    ],
    [
      '<|start|>assistant<|channel|>commentary to=functions.look<|message|>{"q": "pears"}<|call|>',
      "harmony",
    ],
    [
      '<|start|>assistant to=functions.look<|channel|>commentary json<|message|>{"q": "pears"}<|call|>',
      "harmony",
    ],
  ])("is found with some of its markers missing: %j", (text, family) => {
    const found = scanEveryWay(text, { takesBareCalls: false });
    expect([found.released, pairsOf(found.calls), found.family]).toEqual(["", [PEARS], family]);
  });

  it.each([
    [JSON_CALL, "llama3_json"],
    [`[${JSON_CALL}]`, "mistral"],
    ['[{"tool_call_id": "0", "tool_name": "look", "parameters": {"q": "pears"}}]', "cohere"],
    ['[look(q="pears")]', "pythonic"],
    ['look{"q": "pears"}', "mistral"],
    ['functions.look:0{"q": "pears"}', "kimi_k2"],
    ['call:look{q:<|"|>pears<|"|>}', "gemma4"],
    ['commentary to=functions.look json{"q": "pears"}', "harmony"],
  ])("without any marker counts only at the start, and only if allowed: %j", (text, family) => {
    const found = scanEveryWay(`\n${text}\n`);
    expect([found.released, pairsOf(found.calls), found.family]).toEqual(["", [PEARS], family]);
    expect(scanEveryWay(text, { takesBareCalls: false }).calls).toEqual([]);
    expect(scanEveryWay(`Like this: ${text}`).calls).toEqual([]);
    expect(scanEveryWay(`    ${text}`).calls).toEqual([]);
  });

  it.each([
    [
      "qwen3_coder",
      '<job>\n  <parameter name="a">1</parameter>\n  <parameter>2</parameter>\n</job>\n',
    ],
    ["qwen3_coder", "<parameter><parameter>1</parameter></parameter>"],
    ["qwen3_coder", "Usage: run <parameter>"],
    ["minimax_m2", "<job><parameter>1</parameter></job>"],
  ])("in %s may write XML that has parameters of its own: %j", (family, text) => {
    const calls = [["edit_file", { text, line: 1 }]];
    expect(pairsOf(scanEveryWay(WRITERS[family](calls)).calls)).toEqual(calls);
  });

  it("may be a Python dictionary", () => {
    const text = "<tool_call>{'name': 'look', 'arguments': {'q': 'pears'}}</tool_call>";
    expect(scanEveryWay(text).calls).toEqual([{ name: "look", arguments: "{'q': 'pears'}" }]);
  });

  it.each([
    String.raw`{'q': 'a "} \' b', 'all': True}`,
    '{q: "pears", n : [1]}',
    '{"q": "pears",}',
    '{"q": "two\nlines"}',
    String.raw`"{\"q\": \"pears\"}"`,
  ])("keeps nearly right arguments as they were written: %j", (written) => {
    for (const text of [
      `<tool_call>{"name": "look", "arguments": ${written}}</tool_call>`,
      `<tool_call>{"arguments": ${written}, "name": "look",}}</tool_call>`,
      `[TOOL_CALLS]look[ARGS]${written}}`,
      WRITERS.kimi_k2([["look", {}]]).replace("{}", written),
    ]) {
      expect(scanEveryWay(text).calls).toEqual([{ name: "look", arguments: written }]);
    }
  });
});

describe("no call is recovered from", () => {
  it.each([
    ["a call that text follows", `${HERMES} Done.`],
    ["a call to a tool that was not offered", WRITERS.hermes([["other", {}]])],
    ["a call before one to another tool", WRITERS.mistral([PEARS, ["other", {}]])],
    ["a call before one that is cut", `${XML}\n${XML.slice(0, 30)}`],
    ["a call before an opening tag", `${HERMES}<tool_call>`],
    ["a Python call before an opening tag", "[now()]<|python_start|>"],
    ["an answer in Harmony", '<|channel|>final<|message|>{"q": "pears"}'],
    ["a call before a comma", `${JSON_CALL},`],
    ["an open fence", `\`\`\`xml\n${XML}`],
    ["a fence of tildes", `~~~\n\`\`\`\n\n${XML}`],
    ["a fence after a list's marker", `- \`\`\`\n\n${XML}`],
    ["a fence that opens in the middle of a line", `So: \`\`\`\n\n${XML}`],
    ["a fence in which another opens", `\`\`\`\n\`\`\`xml\n${XML}`],
    ["inline code", `Write \`${HERMES}`],
    ["inline code over several lines", `Write \`${XML}`],
    ["a block quote", `> ${XML}`],
    ["a block quote in a list", `- > ${XML}`],
    ["indented code", `Example:\n\n    <tool_call>${JSON_CALL}</tool_call>`],
    ["an object that lacks its last brace", `<tool_call>${JSON_CALL.slice(0, -1)}</tool_call>`],
    ["a list that lacks its bracket", `[TOOL_CALLS][${JSON_CALL}`],
    ["a Python list that lacks its bracket", '<|tool_call_start|>[look(q="a")<|tool_call_end|>'],
    ["a function that lacks its end", XML.replace("</function>", "")],
    ["a parameter that lacks its end", XML.replace("</parameter>", "")],
    ["a value that runs into the next", inXml("<parameter=path>a<parameter=line>1</parameter>")],
    ["text between parameters", inXml("<parameter=path>a</parameter>b</parameter>")],
    [
      "a closing tag too many",
      inXml('<parameter=text><parameter a="1"/></parameter>b</parameter>'),
    ],
    [
      "a value that is cut after XML of its own",
      "<tool_call><function=look><parameter=q><function><parameter>1</parameter></function>",
    ],
    ["a GLM call that lacks its end", WRITERS.glm47([PEARS]).replace("</tool_call>", "")],
    ["a GLM key without a value", "<tool_call>look<arg_key>q</arg_key></tool_call>"],
    ["a name without arguments", "[TOOL_CALLS]look[ARGS]"],
    ["a call that lacks two closing markers", WRITERS.kimi_k2([PEARS]).split("<|tool_call_end")[0]],
    ["a Step call that lacks two", WRITERS.step3([PEARS]).split("<｜tool_call_end")[0]],
    ["an argument beside the arguments", '<tool_call>{"name": "now", "arguments": {}, "q": 1}'],
    ["two names", '<tool_call>{"name": "now", "name": "look", "arguments": {}}'],
    ["a repeated JSON key", String.raw`[TOOL_CALLS]look[ARGS]{"q": "a", "\u0071": "b"}`],
    ["a key repeated in other quotes", `[TOOL_CALLS]look[ARGS]{q: "a", 'q': "b"}`],
    ["a value without quotes", '[TOOL_CALLS]look[ARGS]{"q": pears}'],
    ["an item without quotes", '[TOOL_CALLS]look[ARGS]{"q": [1, pears]}'],
    ["a placeholder for the arguments", "[TOOL_CALLS]look[ARGS]{arguments}"],
    ["a repeated parameter", inXml("<parameter=path>a</parameter><parameter=path>b</parameter>")],
    ["a repeated keyword", '[look(q="a", q="b")]'],
    ["a positional argument", '[look("pears")]'],
    ["an expression", "[edit_file(line=1 + 2)]"],
    ["a variable", "[look(q=fruit)]"],
    ["Gemma's strings without their quotes", "call:look{q:pears}"],
    ["an object that only has a tool's name", '{"name": "now"}'],
    ["a tool's definition", JSON.stringify({ name: "look", parameters: TOOLS[0].parameters })],
    ["a call inside a value that is cut", `<function=edit_file><parameter=text>${HERMES}`],
    ["one in the same syntax inside a value", `<function=edit_file><parameter=text>${XML}`],
    ["a call inside a string that is cut", `[edit_file(text='${HERMES}`],
  ])("%s", (_, text) => {
    expect(scanEveryWay(text).calls).toEqual([]);
  });
});

describe("text", () => {
  it.each([
    [["Hello", " there", ".\n", "- a", " `b`"]],
    [["So <tool_call> is"]],
    [["<tool_call>\nThat is"]],
    [["See [TOOL_CALLS] and s"]],
    [["Write <function=name>"]],
    [['{"an']],
    [['{"name": "Ada"']],
    [["[1]", " a <b", "> c"]],
    [["[TOOL_CALLS]是"]],
    [["[look]"]],
    [["look{at this"]],
    [["looking"]],
    [["```\na ", "<", "tool_call>", "["]],
    [[`${HERMES} N`]],
  ])("is released as soon as it cannot be a call: %j", (chunks) => {
    const scanner = openScanner();
    expect(chunks.map((chunk) => scanner.write(chunk))).toEqual(chunks);
  });

  it("is held only from where a call may begin", () => {
    const scanner = openScanner();
    const chunks = ["a <tool", "_call>", " ", "is"];
    expect(chunks.map((chunk) => scanner.write(chunk))).toEqual(["a ", "", "", "<tool_call> is"]);
  });
});

// A scanner that went over all that it holds for each chunk or each tag would not finish.
describe("a very long text", () => {
  const long = (unit) => unit.repeat(300_000 / unit.length);
  const ARGUMENTS = '<tool_call>{"name": "look", "arguments": ';

  it.each([
    ["999 opening tags", () => "<tool_call>".repeat(999) + HERMES, 1],
    ["more opening tags than are tried", () => long("<tool_call>") + HERMES, 0],
    [
      "opening tags in a value",
      () => WRITERS.hermes([["look", { q: long("<tool_call>") }]]) + XML,
      2,
    ],
    [
      "false starts",
      () => `${`${ARGUMENTS}{"q": "${"a".repeat(300)}`.repeat(999)}"x\n${HERMES}`,
      1,
    ],
    ["whitespace", () => long(" \n") + HERMES + long(" "), 1],
    ["whitespace after a tag", () => `[TOOL_CALLS]${long(" ")}look${long(" ")}`, 0],
    ["backticks", () => long("`") + HERMES, 0],
    ["nested JSON", () => `${ARGUMENTS}{"q": ${long("[")}${long("]")}}}`, 1],
    ["nested Python", () => `[look(q=${long("[")}`, 0],
    ["a Python string", () => `[look(q="${long(String.raw`\n<tool_call>'`)}")]`, 1],
    ["calls inside a value", () => `<function=look><parameter=q>${long(HERMES)}`, 0],
    ["a number", () => `${ARGUMENTS}{"q": ${long("1")}}}`, 1],
    ["calls", () => (HERMES + XML).repeat(2000), 4000],
  ])("is scanned to its end: %s", (_, make, count) => {
    const text = make();
    for (const chunks of [[text], chunksOf(text, 5)]) {
      const { released, held, calls } = scan(chunks);
      expect([released + held === text, calls.length]).toEqual([true, count]);
    }
  });
});
