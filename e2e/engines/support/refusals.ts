import { describe, expect, it } from "vitest";
import { EFFORTS } from "../../../src/protocol/efforts.ts";
import { textOf, user } from "../../../test/support/items.ts";
import type { Syntax } from "./syntaxes.ts";
import { connect, filler, parseCalls, type Target } from "./target.ts";

/** Legal schemas that a grammar cannot express, each with a value that fits it. */
const HARD_SCHEMAS = [
  ["a lookbehind", { type: "string", pattern: "(?<=a)b" }, "ab"],
  ["a backreference", { type: "string", pattern: "^(a)\\1$" }, "aa"],
  ["a Unicode class", { type: "string", pattern: "^\\p{L}+$" }, "ab"],
  ["an unknown format", { type: "string", format: "file-path" }, "ab"],
  ["uniqueItems", { type: "array", items: { type: "string" }, uniqueItems: true }, ["a"]],
  ["a fractional bound on an integer", { type: "integer", minimum: 0.5 }, 1],
];

function objectWith(value) {
  return {
    type: "object",
    properties: { value },
    required: ["value"],
    additionalProperties: false,
  };
}

/** Requests that are legal in the Responses API, and that an engine may refuse as they stand. */
export function describeRefusals(title: string, syntax: Syntax, target: () => Target): void {
  async function connectAnswering() {
    const connection = await connect(target());
    connection.script.say(syntax.answer("Hello."));
    return connection;
  }

  describe(title, () => {
    it.each([
      ["the rest of the window", 0.9],
      ["the whole window", 30],
    ])("answers, with all its history, a request whose limit exceeds %s", async (_, windows) => {
      const { ask, script, window } = await connectAnswering();
      const response = await ask({
        input: [
          user(`First${filler(window / 4)}`),
          { role: "assistant", content: "Hm." },
          user("So?"),
        ],
        max_output_tokens: Math.floor(window * windows),
        truncation: "auto",
      });

      expect(response.status).toBe("completed");
      expect(script.requests.at(-1).prompt).toContain("First");
    });

    it("reports a prompt that fills the window exactly as an overflow", async () => {
      const { ask, attempt, window } = await connectAnswering();
      const { input_tokens } = (await ask({ input: "Hi" })).usage;

      expect(await attempt({ input: `Hi${filler(window - input_tokens)}` })).toMatchObject({
        status: 400,
        error: { code: "context_length_exceeded" },
      });
    });

    it.each(EFFORTS)("answers with the effort %s", async (effort) => {
      const { ask } = await connectAnswering();
      const response = await ask({ input: "Hi", reasoning: { effort } });
      expect(response.status).toBe("completed");
      expect(textOf(response)).toContain("Hello.");
    });

    it.each([
      { service_tier: "priority" },
      { service_tier: "fast" },
      { text: { verbosity: "low" } },
    ])("answers with %j", async (fields) => {
      const { ask } = await connectAnswering();
      expect(textOf(await ask({ input: "Hi", ...fields })).trim()).toBe("Hello.");
    });

    it.each(HARD_SCHEMAS)("calls a strict tool whose schema has %s", async (_, schema, value) => {
      const { ask, script } = await connect(target());
      const call = { name: "note", arguments: { value } };
      script.say(syntax.calls(call));

      const tool = { type: "function", name: "note", strict: true, parameters: objectWith(schema) };
      const response = await ask({ input: "Note it", tools: [tool], tool_choice: "required" });
      expect(response.error).toBeNull();
      expect(parseCalls(response)).toEqual([call]);
    });

    it.each(HARD_SCHEMAS)("answers in a format whose schema has %s", async (_, schema, value) => {
      const { ask, script } = await connect(target());
      script.say(syntax.jsonAnswer(JSON.stringify({ value })));

      const format = {
        type: "json_schema",
        name: "note",
        strict: true,
        schema: objectWith(schema),
      };
      const response = await ask({ input: "Note it", text: { format } });
      expect(response.error).toBeNull();
      expect(JSON.parse(textOf(response))).toEqual({ value });
    });

    it("shows the model a file of plain text", async () => {
      const { ask, script } = await connectAnswering();
      const file_data = `data:text/plain;base64,${btoa("Buy milk")}`;
      const file = { type: "input_file", filename: "list.txt", file_data };

      expect((await ask({ input: [user([file])] })).status).toBe("completed");
      expect(script.requests.at(-1).prompt).toContain("Buy milk");
    });
  });
}
