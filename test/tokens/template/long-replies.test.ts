import { describe, expect, it } from "vitest";
import { familyNamed } from "../../../src/formats/families/registry.ts";
import { TemplateParser } from "../../../src/formats/template/parser.ts";
import { tool } from "../../support/items.ts";

const LENGTH = 600_000;
const long = (unit) => unit.repeat(LENGTH / unit.length);

const XML = "<function=f><parameter=";

const REPLIES = {
  "blanks around words": ["hermes", `${long(" ")}a${long(" \n")}b`, 0],
  "halves of tags": ["hermes", `<think>${long("</thin")}</think>${long("<tool_cal")}`, 0],
  "arguments first": ["hermes", `<tool_call>{"arguments": {"s": "${long("x")}"}, "name": "f"}`, 1],
  "many members": ["hermes", `<tool_call>{${long('"id": [], ')}"name": "f", "arguments": {}}`, 1],
  "an object that never ends": ["llama3_json", `{"name": ${long("[ ")}`, 0],
  "a call's id": ["mistral", `[TOOL_CALLS]f[CALL_ID]${long("a")}[ARGS]{}`, 1],
  "a list in XML": ["qwen3_coder", `${XML}v>[${long("1, ")}1]</parameter>`, 1],
  "line breaks in XML": ["qwen3_coder", `${XML}s>${long("\n")}</parameter>${long(" ")}`, 1],
  "tags in XML": ["qwen3_coder", `${XML}s>${long("<parameter=")}</parameter>`, 1],
};

// No server is between, so that the pieces can be small and many. A reader that went over all that
// it holds for each piece would not finish.
describe("a very long reply", () => {
  it.each(Object.keys(REPLIES))("is read to its end: %s", (title) => {
    const [format, says, callCount] = REPLIES[title];
    const written = [];
    const write = (text) => written.push(text);
    let closed = 0;
    const output = {
      writeText: write,
      writeReasoning: write,
      openCall: () => ({ write, close: () => closed++ }),
    };

    const parser = new TemplateParser(output, {
      tags: { isMarker: () => false },
      reasoning: { opener: "<think>", closer: "</think>", isOpen: false },
      calls: familyNamed(format).calls,
      tools: [tool("f", { s: { type: "string" }, v: { type: "array" } })],
    });
    for (let at = 0; at < says.length; at += 3) parser.text(says.slice(at, at + 3));
    parser.end(false);

    expect(closed).toBe(callCount);
    expect(written.join("")).not.toBe("");
  });
});
