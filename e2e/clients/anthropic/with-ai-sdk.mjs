// Runs one scenario with the AI SDK's provider for Anthropic, and prints the outcome as JSON.
// Usage: node with-ai-sdk.mjs SCENARIO streamed|unstreamed

import { createAnthropic } from "@ai-sdk/anthropic";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [scenario, reading] = process.argv.slice(2);
const ask = reading === "streamed" ? streamText : generateText;

const REQUEST = {
  model: createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` })("my-model"),
  prompt: "Weather in Paris & Tokyo?",
  maxOutputTokens: 200,
  maxRetries: 0,
};

const scenarios = {
  async tool_loop() {
    const cities = [];
    function execute({ city }) {
      cities.push(city);
      return `Sunny in ${city}`;
    }
    const result = await ask({
      ...REQUEST,
      tools: { get_weather: tool({ inputSchema: z.object({ city: z.string() }), execute }) },
      stopWhen: stepCountIs(3),
      providerOptions: { anthropic: { thinking: { type: "adaptive" } } },
    });
    const steps = (await result.steps).map(({ reasoningText = "", text }) => ({
      reasoning: reasoningText,
      text,
    }));
    return { steps, cities };
  },

  async structured_answer() {
    const result = await ask({
      ...REQUEST,
      output: Output.object({ schema: z.object({ city: z.string(), is_sunny: z.boolean() }) }),
      // For a model that it does not know, the provider would ask for the answer as a tool call.
      providerOptions: { anthropic: { structuredOutputMode: "outputFormat" } },
    });
    return result.output;
  },
};

console.log(JSON.stringify(await scenarios[scenario]()));
