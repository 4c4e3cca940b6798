// Runs one scenario with Anthropic's TypeScript SDK, and prints the outcome as JSON.
// Usage: node with-sdk.mjs SCENARIO streamed|unstreamed

import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { zodOutputFormat } from "@anthropic-ai/sdk/helpers/zod";
import { z } from "zod";

const [scenario, reading] = process.argv.slice(2);
const stream = reading === "streamed";

const client = new Anthropic({ maxRetries: 0 });
const asking = (content) => ({ model: "my-model", messages: [{ role: "user", content }] });
const QUESTION = asking("Weather in Paris & Tokyo?");
const REQUEST = { ...QUESTION, max_tokens: 200 };

const joined = ({ content }, type) => content.map((block) => block[type] ?? "").join("");

const scenarios = {
  async tool_loop() {
    const cities = [];
    const tool = betaZodTool({
      name: "get_weather",
      description: "The weather in a city right now.",
      inputSchema: z.object({ city: z.string() }),
      run({ city }) {
        cities.push(city);
        return `Sunny in ${city}`;
      },
    });
    const runner = client.beta.messages.toolRunner({
      ...REQUEST,
      thinking: { type: "adaptive" },
      tools: [tool],
      max_iterations: 3,
      stream,
    });

    const steps = [];
    for await (const reply of runner) {
      const message = stream ? await reply.finalMessage() : reply;
      steps.push({ reasoning: joined(message, "thinking"), text: joined(message, "text") });
    }
    return { steps, cities };
  },

  async structured_answer() {
    const format = zodOutputFormat(z.object({ city: z.string(), is_sunny: z.boolean() }));
    const request = { ...REQUEST, output_config: { format } };
    const reply = stream
      ? client.messages.stream(request).finalMessage()
      : client.messages.parse(request);
    return (await reply).parsed_output;
  },

  async models_and_counts() {
    const models = [];
    for await (const model of client.models.list()) models.push(model);
    const retrieved = await client.models.retrieve(models[0].id);
    const { usage } = await client.messages.create(REQUEST);
    return {
      models: [...models, retrieved].map(({ id, type, display_name, created_at }) => ({
        id,
        type,
        display_name,
        year: new Date(created_at).getUTCFullYear(),
      })),
      counted: (await client.messages.countTokens(QUESTION)).input_tokens,
      reported: usage.input_tokens + usage.cache_read_input_tokens,
    };
  },

  async errors() {
    const send = (sender, fields) =>
      sender.messages
        .create({ ...REQUEST, stream, ...fields })
        .catch((error) => ({ name: error.constructor.name, ...error.error.error }));
    return [
      await send(client.withOptions({ apiKey: "wrong" })),
      await send(client, { max_tokens: -1 }),
      await send(client, asking("word ".repeat(1000))),
    ];
  },
};

console.log(JSON.stringify(await scenarios[scenario]()));
