import { expect, it, onTestFinished } from "vitest";
import { callsOf, output, textOf, WEATHER } from "../../test/support/items.ts";
import { ANSWER } from "../support/scripted-model/chatml-weather.ts";
import { describeOnLlama, MODEL, QUESTION } from "./on-llama.ts";

describeOnLlama("the openai package's WebSocket client", (connect) => {
  async function open(name) {
    const { default: OpenAI } = await import(name);
    const { ResponsesWS } = await import(`${name}/resources/responses/ws`);
    const { baseURL } = await connect();
    const client = new OpenAI({ baseURL, apiKey: "unused" });
    const socket = new ResponsesWS(client);
    onTestFinished(() => socket.close());

    const next = (type) =>
      new Promise((resolve, reject) => socket.once(type, resolve).once("error", reject));
    async function ask(body) {
      socket.send({
        type: "response.create",
        model: MODEL,
        tools: [WEATHER],
        store: false,
        ...body,
      });
      return (await next("response.completed")).response;
    }
    return { client, socket, next, ask };
  }

  it.each(["openai-6", "openai-7"])("%s runs a tool loop, storing nothing", async (name) => {
    const { ask } = await open(name);
    const asked = await ask({ input: QUESTION });
    const input = callsOf(asked).map(({ call_id }) => output(call_id));
    expect(input).toHaveLength(2);

    expect(textOf(await ask({ previous_response_id: asked.id, input }))).toBe(ANSWER);
    await expect(ask({ previous_response_id: asked.id, input })).rejects.toThrow(/not found/);
  });

  it("openai-7 steers a response, and fills in the stubs that the steer waits for", async () => {
    const { client, socket, next, ask } = await open("openai-7");
    const { id } = await ask({ input: QUESTION });
    socket.send({ type: "response.steer", previous_response_id: id, input: "In Celsius." });

    const { required_input } = await next("response.steer.pending");
    const input = required_input.map((stub) => ({ ...stub, output: "sunny" }));
    const successor = await ask({ previous_response_id: id, input, store: true });
    const { data } = await client.responses.inputItems.list(successor.id, { order: "asc" });
    expect(data).toMatchObject([{ content: [{ text: "In Celsius." }] }, ...input]);
  });
});
