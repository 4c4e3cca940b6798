import { expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { describeWithCorpus, listCorpus, readCorpus } from "../support/corpus.ts";
import { raw } from "../support/engine.ts";
import { callsOf, textOf, tool } from "../support/items.ts";
import { responseTo } from "../support/responses-upstream.ts";

const ADD = "agentic_ns__mcp__agentic_fixture__add_numbers";

/** Real streams that are easily misread, with what each must give. */
const STREAMS = {
  "chat/pyd-openrouter-openrouter_web_search_annotations_stream-0.sse": { citations: 5 },
  "chat/pyd-snowflake-snowflake_model_streaming-0.sse": { text: /^4$/ },
  "chat/pyd-snowflake-snowflake_thinking_streaming-0.sse": { text: /\*\*405\*\*$/ },
  "chat/vllm-0.10.2-call-cut-by-limit.sse": { isCut: true },
  "chat/vllm-0.10.2-call-cut-by-window.sse": { isCut: true },
  "responses/ag-codex-direct-vllm-http-flat-namespace-tool-Qwen-Qwen3.6-35B-A3B-streaming-0.sse": {
    calls: [`${ADD}({"numbers": [8, 0]})`],
  },
  "responses/ag-codex-direct-vllm-http-function-tool-Qwen-Qwen3.6-35B-A3B-streaming-0.sse": {
    calls: ['agentic_plain_echo({"text": "plain fixture"})'],
  },
};

describeWithCorpus("streams that are easily misread", () => {
  it("each have an expected outcome", () => {
    const files = ["chat", "responses"].flatMap((protocol) =>
      listCorpus("failing", protocol).map((name) => `${protocol}/${name}`),
    );
    expect(files.filter((file) => file.endsWith(".sse"))).toEqual(Object.keys(STREAMS));
  });

  it.each(Object.entries(STREAMS))("%s gives its right result", async (file, expected) => {
    const { isCut, calls = [], citations = 0, text = /^/ } = expected;
    const { request, models = [] } = isCut
      ? JSON.parse(readCorpus("failing", `${file}.case.json`))
      : {};
    const upstream = { protocol: file.split("/")[0] };
    const { callsign, engine } = await startWithEngine([raw(readCorpus("failing", file))], {
      upstream,
    });
    engine.list(...models);

    for (const stream of [true, false]) {
      const body = { input: "Hi", tools: [tool("rm"), tool(ADD)], stream, ...request };
      const response = await responseTo(callsign, body);
      const whole = callsOf(response).filter(({ status }) => status === "completed");
      const parts = response.output.flatMap(({ content }) => content ?? []);

      expect(response.status).toBe(isCut ? "incomplete" : "completed");
      expect(whole.map((call) => `${call.name}(${call.arguments})`)).toEqual(calls);
      expect(parts.flatMap(({ annotations }) => annotations ?? [])).toHaveLength(citations);
      expect(textOf(response)).toMatch(text);
    }
  });
});
