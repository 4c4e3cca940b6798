import { expect, it } from "vitest";
import { parse } from "yaml";
import { startWithEngine } from "../test/support/callsign.ts";
import { describeWithCorpus, listCorpus, readCorpus } from "../test/support/corpus.ts";
import { raw, status } from "../test/support/engine.ts";
import { toGeminiSse } from "../test/support/gemini-engine.ts";
import { says } from "../test/support/gemini-frames.ts";
import { callsOf, output, textOf, tool, user } from "../test/support/items.ts";
import { describeWith } from "./support/programs.ts";

// Each recorded reply of Google's is served on loopback, first to Google's SDK and then to Callsign.

const MODEL = "gemini-3-flash";

/** The reason for which a response is incomplete, by Gemini's reason. */
const INCOMPLETE = {
  STOP: undefined,
  MAX_TOKENS: "max_output_tokens",
  SAFETY: "content_filter",
  MODEL_ARMOR: "content_filter",
};

/** Returns the replies that a file holds, each as its `stream` or its whole `body`. */
function repliesIn(file) {
  const text = readCorpus("providers", "gemini", file);
  if (file.endsWith(".json")) return [{ body: JSON.parse(text) }];
  if (file.endsWith(".txt")) {
    return [
      {
        stream: text
          .trim()
          .split("\n")
          .map((line) => `data: ${line}\n\n`)
          .join(""),
      },
    ];
  }
  return parse(text)
    .interactions.filter(({ request }) => /generateContent/i.test(request.uri))
    .map(({ response }) => ({ stream: response.body?.string, body: response.parsed_body }));
}

const RECORDINGS = listCorpus("providers", "gemini").flatMap((file) =>
  repliesIn(file).map((reply, index) => ({ title: `${file} #${index}`, ...reply })),
);

async function start({ stream, body }) {
  const { GoogleGenAI } = await import("@google/genai");
  const answer = stream ? raw(stream) : status(body.error?.code ?? 200, body);
  const upstream = { protocol: "gemini", stream_tools: Boolean(stream) };
  const started = await startWithEngine([answer], { upstream, failover: { retries: 0 } });
  const httpOptions = { baseUrl: started.engine.url };
  const { models } = new GoogleGenAI({ apiKey: "unused", vertexai: false, httpOptions });

  async function readWithSdk() {
    const request = { model: MODEL, contents: "Hi" };
    if (!stream) return [await models.generateContent(request)];
    const chunks = [];
    for await (const chunk of await models.generateContentStream(request)) chunks.push(chunk);
    return chunks;
  }
  return { ...started, readWithSdk };
}

/** The SDK leaves it to its caller to join streamed arguments. This does for the recorded paths. */
function joinCalls(pieces) {
  const calls = [];
  for (const { name, args = {}, partialArgs = [] } of pieces) {
    if (name) calls.push({ name, args: structuredClone(args) });
    for (const { jsonPath, stringValue, numberValue } of partialArgs) {
      const keys = jsonPath.match(/\w+/g);
      let holder = calls.at(-1).args;
      for (const [at, key] of keys.slice(0, -1).entries()) {
        holder[key] ??= /^\d+$/.test(keys[at + 1]) ? [] : {};
        holder = holder[key];
      }
      holder[keys.at(-1)] = numberValue ?? (holder[keys.at(-1)] ?? "") + stringValue;
    }
  }
  return calls;
}

/** What is particular to each signed part: its signature, and its text or its call's name and id. */
const signedParts = (parts) =>
  parts
    .filter((part) => part.thoughtSignature)
    .map(({ thoughtSignature, text, functionCall }) => [
      thoughtSignature,
      text,
      functionCall?.name,
      functionCall?.id,
    ]);

describeWith(["clients"], "beside Google's SDK", () => {
  describeWithCorpus("Gemini's recorded replies", () => {
    it.each(RECORDINGS.filter(({ body }) => !body?.error))(
      "$title gives what Google's SDK reads",
      async (recording) => {
        const { callsign, engine, readWithSdk } = await start(recording);
        const chunks = await readWithSdk();
        const parts = chunks.flatMap(({ candidates }) => candidates?.[0].content?.parts ?? []);
        const textIn = (isThought) =>
          parts
            .map(({ text = "", thought = false }) => (thought === isThought ? text : ""))
            .join("");
        const calls = joinCalls(chunks.flatMap(({ functionCalls }) => functionCalls ?? []));
        const { candidates, promptFeedback, usageMetadata: usage } = chunks.at(-1);
        const reason = promptFeedback?.blockReason ?? candidates[0].finishReason;

        const tools = [...new Set(["unused", ...calls.map(({ name }) => name)])].map((name) =>
          tool(name),
        );
        const request = { model: MODEL, tools, store: false };
        const { response } = await callsign.stream({ ...request, input: "Hi" });

        expect([textOf(response, "reasoning"), textOf(response)]).toEqual([
          textIn(true),
          textIn(false),
        ]);
        expect(
          callsOf(response).map((call) => ({ name: call.name, args: JSON.parse(call.arguments) })),
        ).toEqual(calls);
        expect(INCOMPLETE).toHaveProperty(reason);
        expect([response.status, response.incomplete_details?.reason]).toEqual([
          reason === "STOP" ? "completed" : "incomplete",
          INCOMPLETE[reason],
        ]);
        const counts = response.usage;
        expect([
          counts?.input_tokens,
          counts?.total_tokens,
          counts?.output_tokens_details.reasoning_tokens ?? 0,
        ]).toEqual([usage.promptTokenCount, usage.totalTokenCount, usage.thoughtsTokenCount ?? 0]);

        engine.answer(raw(toGeminiSse(says())));
        const results = callsOf(response).map(({ call_id }) => output(call_id));
        await callsign.create({
          ...request,
          input: [user("Hi"), ...response.output, ...results, user("More")],
        });
        expect(signedParts(engine.lastBody.contents.flatMap((each) => each.parts))).toEqual(
          signedParts(parts),
        );
        expect(await callsign.repairs()).toEqual({});
      },
    );

    it.each(RECORDINGS.filter(({ body }) => body?.error))(
      "$title fails as it does in Google's SDK",
      async (recording) => {
        const { callsign, readWithSdk } = await start(recording);
        const { code, message, details } = recording.body.error;
        await expect(readWithSdk()).rejects.toMatchObject({ status: code });
        const reply = await callsign.attempt({ model: MODEL, input: "Hi" });

        const seconds = Number.parseFloat(details.find((each) => each.retryDelay).retryDelay);
        expect([reply.status, Number(reply.headers.get("retry-after"))]).toEqual([
          code,
          Math.ceil(seconds),
        ]);
        expect(reply.error.message).toContain(message);
      },
    );
  });
});
