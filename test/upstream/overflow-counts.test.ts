import { expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { status } from "../support/engine.ts";

it.each([
  ["contains 1049", 999],
  ["contains at least 1049", undefined],
])("a limit that overflows a prompt which %s tokens becomes %s", async (words, limit) => {
  const message = `This model's maximum context length is 2048 tokens. However, you requested 1000 output tokens and your prompt ${words} input tokens.`;
  const { callsign, engine } = await startWithEngine([
    status(400, { error: { message } }),
    textReply(),
  ]);
  const response = await callsign.create({ input: "Hi", max_output_tokens: 1000 });

  expect([response.status, engine.lastBody.max_tokens]).toEqual(["completed", limit]);
});
