/**
 * SmolLM2-135M-Instruct in a real llama-server. Its exact words may differ between processors, so
 * these tests assert what must hold whatever it says. They rely on it for three choices only: it
 * calls get_weather for the city that it is asked about, it answers a result in words, and its
 * answer repeats the temperature in that result.
 */
import { dirname } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { clientFor } from "../test/support/client.ts";
import { callsOf, idsOf, output, textOf, user } from "../test/support/items.ts";
import { serve } from "./support/built-command.ts";
import { type LlamaServer, serveModelFile } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";
import { runProgram } from "./support/run-program.ts";

const MODEL = "smollm2";
const SLOW = { timeout: 300_000 };

const WINDOW = 1024;
/** The smallest that llama-server gives. A question with the tool leaves some 50 tokens of it. */
const SMALL_WINDOW = 256;

const QUESTION = "Weather in Paris?";
const WEATHER = {
  type: "function",
  name: "get_weather",
  description: "The weather in a city right now",
  parameters: {
    type: "object",
    properties: { city: { type: "string" } },
    required: ["city"],
    additionalProperties: false,
  },
  strict: true,
};

/** Each gives the fields of the next turn, from its new items and the turns before it. */
const WAYS_TO_CONTINUE = {
  previous_response_id: ({ input, turns }) => ({
    input,
    previous_response_id: turns.at(-1)?.response.id,
  }),
  conversation: ({ input, conversation }) => ({ input, conversation }),
  replay: ({ input, turns }) => ({
    input: [...turns.flatMap((turn) => [...turn.input, ...turn.response.output]), ...input],
    store: false,
  }),
};

describeWith(["llama-server", "trained-model", "python"], "a trained model", (paths) => {
  const modelFile = paths["trained-model"];
  const protocols = [
    ["chat", []],
    ["llamacpp-completion", ["--tokenizer", dirname(modelFile)]],
  ];

  /** Runs llama-server for a suite. `connect` starts the command that `npm start` runs. */
  function useModel(contextSize, flags) {
    let llama: LlamaServer;
    beforeAll(async () => {
      llama = await serveModelFile(paths["llama-server"], { modelFile, model: MODEL, contextSize });
    });
    afterAll(() => llama?.stop());

    return async function connect() {
      const router = await serve("--upstream", llama.url, ...flags);
      const client = clientFor(new URL(router.baseURL).origin);
      const stream = (fields) => client.stream({ model: MODEL, tools: [WEATHER], ...fields });
      const ask = async (fields) => (await stream(fields)).response;
      return { router, client, stream, ask };
    };
  }

  describe.each(protocols)("by %s", (protocol, flags) => {
    const connect = useModel(WINDOW, ["--protocol", protocol, ...flags]);

    it.each([
      ["TypeScript", process.execPath, ["--import", "tsx", "examples/tool-loop.ts"]],
      ["Python", paths.python, ["examples/tool_loop.py"]],
    ])("runs the %s example", SLOW, async (_, command, args) => {
      const { router } = await connect();
      const env = { OPENAI_BASE_URL: router.baseURL, OPENAI_API_KEY: "unused", PYTHONUTF8: "1" };
      const run = await runProgram(command, [...args, MODEL], { env });

      expect(run.code, run.stderr).toBe(0);
      expect(run.stdout).toMatch(/^call: get_weather\(.*Paris.*\)\s+answer: .*21/);
    });

    it("sees one history by every way to continue, across restarts", SLOW, async () => {
      const { router, client, ask } = await connect();
      const conversation = (await client.post("/v1/conversations", {})).id;
      const sessions = Object.entries(WAYS_TO_CONTINUE).map(([way, fieldsFor]) => ({
        way,
        fieldsFor,
        turns: [],
      }));

      /** Takes the same turn in each session, and returns the responses. */
      async function takeTurn(inputAfter) {
        for (const { fieldsFor, turns } of sessions) {
          const input = [inputAfter(turns.at(-1)?.response)];
          turns.push({ input, response: await ask(fieldsFor({ input, turns, conversation })) });
        }
        return sessions.map(({ turns }) => turns.at(-1).response);
      }

      const asked = await takeTurn(() => user(QUESTION));
      for (const response of asked) expectCallFor("Paris", response);

      await router.restart();
      const answered = await takeTurn((last) => output(callsOf(last)[0].call_id, "17 C"));
      for (const response of answered) expect(textOf(response)).toContain("17");
      expect(new Set(answered.map(({ usage }) => usage.input_tokens)).size).toBe(1);

      await router.restart();
      const followed = await takeTurn(() => user("Weather in Tokyo?"));
      for (const [at, response] of followed.entries()) {
        expectCallFor("Tokyo", response);
        const earlierTokens = answered[at].usage.total_tokens;
        expect(response.usage.input_tokens, sessions[at].way).toBeGreaterThan(earlierTokens);
      }

      const [chain, inConversation] = sessions;
      for (const { response } of [...chain.turns, ...inConversation.turns]) {
        expect(await client.get(`/v1/responses/${response.id}`)).toEqual(response);
      }
      const listed = await client.get(`/v1/conversations/${conversation}/items?order=asc`);
      expect(idsOf(listed.data)).toEqual(
        inConversation.turns.flatMap(({ response }) => [
          expect.any(String),
          ...idsOf(response.output),
        ]),
      );
    });

    it("releases nothing that a token limit cut, at any limit", SLOW, async () => {
      const { stream, ask } = await connect();
      const length = (await ask({ input: QUESTION })).usage.output_tokens;

      const replies = [];
      for (let limit = 1; limit <= length + 1; limit++) {
        replies.push(await stream({ input: QUESTION, max_output_tokens: limit }));
      }
      expectCutsAreIncomplete(replies);

      const cut = replies.findLast(({ response }) => response.status === "incomplete").response;
      const next = await ask({ previous_response_id: cut.id, input: QUESTION });
      expectCallFor("Paris", next);
    });

    it("answers in a schema", SLOW, async () => {
      const { ask } = await connect();
      const schema = {
        type: "object",
        properties: { capital: { enum: ["Paris", "Rome"] } },
        required: ["capital"],
        additionalProperties: false,
      };
      const response = await ask({
        input: "What is the capital of France? Answer in JSON.",
        tools: [],
        text: { format: { type: "json_schema", name: "answer", schema, strict: true } },
      });

      expect(response.status).toBe("completed");
      expect(JSON.parse(textOf(response))).toEqual({
        capital: expect.stringMatching(/^(Paris|Rome)$/),
      });
    });
  });

  describe.each(protocols)("by %s, in a small window", (protocol, flags) => {
    const connect = useModel(SMALL_WINDOW, ["--protocol", protocol, ...flags]);

    it("releases nothing that the window cut", SLOW, async () => {
      const { client, stream, ask } = await connect();
      // Each digit is one token. In the description they leave the question as it is.
      const padded = (digits) => ({
        input: QUESTION,
        tools: [{ ...WEATHER, description: `Version ${"1".repeat(digits)}. The weather` }],
      });
      const { usage } = await ask(padded(1));
      const leaving = (room) => padded(1 + SMALL_WINDOW - usage.input_tokens - room);

      // Each request takes seconds, so the window ends after every other token of the call.
      const replies = [await stream(leaving(usage.output_tokens + 1))];
      for (let room = usage.output_tokens; room > 0; room -= 2) {
        replies.push(await stream(leaving(room)));
      }
      expectCutsAreIncomplete(replies);

      const overflow = await client.attempt({ model: MODEL, ...leaving(0) });
      expect([overflow.status, overflow.error.code]).toEqual([400, "context_length_exceeded"]);
    });
  });
});

function expectCallFor(city, response) {
  expect(response.status).toBe("completed");
  expect(callsOf(response).map((call) => [call.name, JSON.parse(call.arguments)])).toEqual([
    ["get_weather", { city }],
  ]);
}

/** Checks replies to one question that were given more or less room for their call. */
function expectCutsAreIncomplete(replies) {
  const cut = replies.filter(({ response }) => response.status !== "completed");
  const completed = replies.filter(({ response }) => response.status === "completed");

  for (const { response, events } of cut) {
    expect(response.incomplete_details).toEqual({ reason: "max_output_tokens" });
    const doneItems = events.filter(({ type }) => type === "response.output_item.done");
    const calls = callsOf({ output: [...response.output, ...doneItems.map(({ item }) => item)] });
    expect(calls.filter(({ status }) => status !== "incomplete")).toEqual([]);
  }
  for (const { response } of completed) expectCallFor("Paris", response);

  // Without these, a model that made no call would pass.
  const cutCalls = cut.flatMap(({ response }) => callsOf(response));
  expect(cutCalls.filter((call) => /"city": ?"[^"]*$/.test(call.arguments))).not.toEqual([]);
  expect(completed).not.toEqual([]);
}
