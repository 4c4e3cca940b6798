import { decode, encode } from "gpt-tokenizer/encoding/o200k_harmony";
import { afterAll, beforeAll, expect, it } from "vitest";
import { z } from "zod";
import { type LlamaServer, startLlamaServer } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";
import { HARMONY } from "./support/scripted-model/harmony-vocabulary.ts";
import {
  ANSWER,
  harmonyWeatherModel,
  REASONING,
} from "./support/scripted-model/harmony-weather.ts";

const NEXT = "<|start|>assistant";
const THOUGHT = `<|channel|>analysis<|message|>${REASONING}<|end|>${NEXT}`;
const FINAL = "<|channel|>final<|message|>";
const ANSWERED = `${FINAL}${ANSWER}<|return|>`;

function callTo(name: string, json: string): string {
  return `<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${json}`;
}

function user(text: string): string {
  return `<|start|>user<|message|>${text}<|end|>${NEXT}`;
}

const PARIS = callTo("get_weather", '{"city":"Paris"}');
const TOKYO = callTo("get_weather", '{"city":"Tokyo"}');

const TOOLS = `<|start|>developer<|message|># Tools

## functions

namespace functions {

type get_weather = (_: {
city: string,
}) => any;

} // namespace functions<|end|>`;
const QUESTION = user("How is the weather?");
const RESULT = "<|start|>functions.get_weather to=assistant<|channel|>commentary<|message|>Sunny";
const TOOL_LOOP = `${TOOLS}${QUESTION}${THOUGHT}${PARIS}<|call|>${RESULT}<|end|>${NEXT}`;
const NEXT_TURN = `${FINAL}${ANSWER}<|end|>${user("And now?")}`;

const SHORTEST_JSON = '{"name":"","days":[0]}';
const CALL_HEADER = '"commentary to=functions.other " <[200003]> "json"';

function grammarFor(header: string): string {
  return String.raw`
root ::= thought? <[200005]> ${header} <[200008]> object
thought ::= <[200005]> "analysis" <[200008]> !<[200007]>* <[200007]> <[200006]> "assistant"
object ::= "{" gap "\"name\":" gap string "," gap "\"days\":" gap "[" [0-9]+ "]" gap "}"
string ::= "\"" [^"\\]* "\""
gap ::= | " " | "\n" [ \t]{0,20}
`;
}

function tokenize(prompt: string): number[] {
  const controls = new Map(Object.entries(HARMONY).map(([name, id]) => [`<|${name}|>`, id]));
  return prompt.split(/(<\|\w+\|>)/).flatMap((piece) => controls.get(piece) ?? encode(piece));
}

describeWith(["llama-server"], "the scripted Harmony model in llama-server", (paths) => {
  let server: LlamaServer;

  beforeAll(async () => {
    const scriptedModel = harmonyWeatherModel();
    server = await startLlamaServer(paths["llama-server"], { scriptedModel });
  });
  afterAll(() => server?.stop());

  async function complete(prompt: string, grammar?: string): Promise<number[]> {
    const response = await fetch(`${server.url}/completion`, {
      method: "POST",
      body: JSON.stringify({
        prompt: tokenize(prompt),
        grammar,
        n_predict: 100,
        return_tokens: true,
      }),
    });
    return z.object({ tokens: z.array(z.number()) }).parse(await response.json()).tokens;
  }

  it.each([
    ["reasons, then answers", QUESTION, THOUGHT + ANSWERED],
    ["reasons again in a later turn", QUESTION + NEXT_TURN, THOUGHT + ANSWERED],
    ["calls the weather tool when offered", TOOLS + QUESTION, `${THOUGHT}${PARIS}<|call|>`],
    [
      "makes two calls when the prompt has an ampersand",
      TOOLS + user("Paris & Tokyo?"),
      `${THOUGHT}${PARIS}<|end|>${NEXT}${TOKYO}<|call|>`,
    ],
    ["answers a tool result", TOOL_LOOP, ANSWERED],
    ["answers in the turn after a call", TOOL_LOOP.replace(THOUGHT, "") + NEXT_TURN, ANSWERED],
  ])("%s", async (_, prompt, reply) => {
    expect(decode(await complete(prompt))).toBe(reply);
  });

  it("splits the emoji over two tokens", async () => {
    expect((await complete(QUESTION)).slice(-4, -2)).toEqual([130_321, 252]);
  });

  const forcedCall = `${callTo("other", SHORTEST_JSON)}<|call|>`;
  const forcedAnswer = `${FINAL}${SHORTEST_JSON}<|return|>`;

  it.each([
    ["a call to another function", TOOLS + QUESTION, CALL_HEADER, THOUGHT + forcedCall],
    ["a call after a tool result", TOOL_LOOP, CALL_HEADER, forcedCall],
    ["a JSON answer", QUESTION, '"final"', THOUGHT + forcedAnswer],
    ["a JSON answer after a tool result", TOOL_LOOP, '"final"', forcedAnswer],
  ])("is brief when a grammar forces %s", async (_, prompt, header, reply) => {
    expect(decode(await complete(prompt, grammarFor(header)))).toBe(reply);
  });
});
