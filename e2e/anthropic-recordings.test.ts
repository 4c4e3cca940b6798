import { gunzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { says } from "../test/support/anthropic-frames.ts";
import { refusalOf } from "../test/support/anthropic-rules.ts";
import { startWithEngine } from "../test/support/callsign.ts";
import { describeWithCorpus, listCorpus, readCorpus } from "../test/support/corpus.ts";
import { raw, status, toSse } from "../test/support/engine.ts";
import { callsOf, output, textOf, user } from "../test/support/items.ts";
import { describeWith } from "./support/programs.ts";

// Each recorded reply of Anthropic's is served on loopback, to Anthropic's SDK and to Callsign.

const REQUEST = { model: "claude", max_tokens: 1000, messages: [user("Hi")] };

/** Returns the exchanges that a file holds. A reply is a `stream`, or a `body` with its `code`. */
function exchangesIn(file) {
  const text = readCorpus("providers", "anthropic", file);
  if (file.endsWith(".txt"))
    return [
      {
        stream: toSse(
          text
            .trim()
            .split("\n")
            .map((line) => JSON.parse(line)),
        ),
      },
    ];

  return parse(text).interactions.map(({ request, response }) => {
    const given = response.body?.string;
    return {
      request: request.parsed_body ?? JSON.parse(request.body),
      stream: given instanceof Uint8Array ? gunzipSync(given).toString() : given,
      body: response.parsed_body,
      code: response.status.code,
    };
  });
}

const RECORDINGS = listCorpus("providers", "anthropic").flatMap((file) =>
  exchangesIn(file).map((exchange, index) => ({
    title: `${file} #${index}`,
    code: 200,
    ...exchange,
  })),
);

const ofType = ({ content }, wanted) => content.filter(({ type }) => type === wanted);
const joined = (message, type) =>
  ofType(message, type)
    .map((block) => block[type])
    .join("");

async function start({ stream, body, code }) {
  const { default: Anthropic } = await import("@anthropic-ai/sdk");
  const answer = stream ? raw(stream) : status(code, body);
  const { callsign, engine } = await startWithEngine([answer], {
    upstream: { protocol: "anthropic" },
  });

  function readWithSdk(baseURL, request) {
    const { messages } = new Anthropic({
      baseURL,
      apiKey: "unused",
      authToken: null,
      maxRetries: 0,
    });
    return stream ? messages.stream(request).finalMessage() : messages.create(request);
  }
  return { callsign, engine, readWithSdk };
}

describeWith(["clients"], "beside Anthropic's SDK", () => {
  describeWithCorpus("a recorded reply of Anthropic's", () => {
    describe.each(RECORDINGS.filter(({ code }) => code === 200))("$title", (recording) => {
      async function startAndRead() {
        const started = await start(recording);
        const read = await started.readWithSdk(started.engine.url, REQUEST);
        const names = [...new Set(ofType(read, "tool_use").map(({ name }) => name))];
        return { ...started, read, names };
      }

      it("gives a Responses client what the SDK reads, and goes back as it came", async () => {
        const { callsign, engine, read, names } = await startAndRead();
        const tools = names.map((name) => ({
          type: "function",
          name,
          parameters: { type: "object" },
        }));
        const { response } = await callsign.stream({ input: "Hi", tools });
        const {
          input_tokens,
          cache_read_input_tokens,
          cache_creation_input_tokens,
          output_tokens,
        } = read.usage;

        expect(response.status).toBe("completed");
        expect([textOf(response), textOf(response, "reasoning")]).toEqual([
          joined(read, "text"),
          joined(read, "thinking"),
        ]);
        expect(
          callsOf(response).map(({ name, arguments: given }) => [name, JSON.parse(given)]),
        ).toEqual(ofType(read, "tool_use").map(({ name, input }) => [name, input]));
        expect(response.usage).toMatchObject({
          input_tokens: input_tokens + cache_read_input_tokens + cache_creation_input_tokens,
          output_tokens,
        });
        const cited = response.output.flatMap(({ content }) => content?.[0]?.annotations ?? []);
        expect(cited.map(({ url }) => url)).toEqual(
          ofType(read, "text")
            .flatMap(({ citations }) => citations ?? [])
            .map(({ url }) => url),
        );
        expect(await callsign.repairs()).toEqual({});

        engine.answer(status(200, says()));
        const input = [...callsOf(response).map(({ call_id }) => output(call_id)), user("More")];
        await callsign.create({ previous_response_id: response.id, input, tools });
        const apartFromText = ({ content }) => content.filter(({ type }) => type !== "text");
        expect(apartFromText(read)).toMatchObject(apartFromText(engine.lastBody.messages[1]));
      });

      it("gives the SDK the same through Callsign", async () => {
        const { callsign, read, names, readWithSdk } = await startAndRead();
        const tools = names.map((name) => ({ name, input_schema: { type: "object" } }));
        const passed = await readWithSdk(callsign.url, {
          ...REQUEST,
          tools,
          thinking: { type: "adaptive" },
        });

        // A call's id and a signature are Callsign's own. Redacted thinking is sealed in a signature.
        const comparable = ({ content }) =>
          content.map(({ signature, caller, data, ...block }) => {
            if (block.type === "redacted_thinking") return { type: "thinking", thinking: "" };
            return {
              ...block,
              id: block.type === "tool_use" ? undefined : block.id,
              citations: block.citations?.length ? block.citations : undefined,
            };
          });
        expect(comparable(passed)).toEqual(comparable(read));
        expect(passed.stop_reason).toBe(read.stop_reason);
        // The SDK takes these only from the start of a stream, where Callsign has just an estimate.
        const { cache_creation, service_tier, inference_geo, ...counts } = read.usage;
        expect(passed.usage).toMatchObject(counts);
      });
    });

    it.each(RECORDINGS.filter(({ code }) => code !== 200))(
      "$title is the error that the SDK reads",
      async (recording) => {
        const { callsign, engine, readWithSdk } = await start(recording);
        const thrown = await readWithSdk(engine.url, REQUEST).catch((error) => error);
        const { status: code, error } = await callsign.attempt({
          input: "Hi",
          reasoning: { effort: "xhigh" },
        });

        expect([code, error.message]).toEqual([
          thrown.status,
          expect.stringContaining(thrown.error.error.message),
        ]);
        expect(engine.requests[2].body.output_config.effort).toBe("max");
      },
    );
  });
});

describeWithCorpus("the mock of Anthropic", () => {
  it.each(RECORDINGS.filter(({ request }) => request))(
    "answers the request of $title as Anthropic did",
    ({ request, body }) => {
      const model = {
        thinking: ["adaptive", "enabled"],
        efforts: ["low", "medium", "high", "max"],
        maxTokens: 64_000,
      };
      // The recorded models still took a temperature.
      const { temperature, ...sent } = request;
      expect(refusalOf(sent, {}, model, () => true)).toBe(body?.error?.message);
    },
  );
});
