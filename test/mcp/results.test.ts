import { describe, expect, it } from "vitest";
import { textReply } from "../support/chat-frames.ts";
import { raw, status, toSse } from "../support/engine.ts";
import { textOf, user } from "../support/items.ts";
import { promptLines, shopTool, startShop } from "../support/mcp-server.ts";
import { gets, IMAGE, PIXEL, said, startWithStudio } from "../support/mcp-studio.ts";
import { callTo, final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const PIXEL_URL = `data:image/png;base64,${PIXEL}`;
const resource = (fields) => ({
  type: "resource",
  resource: { uri: "file:///a/b.txt", ...fields },
});

describe("the model is shown", () => {
  it.each([
    ["text and the data beside it", [said("One found.")], { id: 7 }, 'One found.\n{"id":7}'],
    ["data alone", [], { id: 7 }, '{"id":7}'],
    ["data once, if the text repeats it", [said('{\n  "id": 7\n}')], { id: 7 }, '{\n  "id": 7\n}'],
    ["a value that Python has wrapped once", [said("a"), said("2")], { result: ["a", 2] }, "a\n2"],
    ["a value that the text only resembles", [said("30")], { result: 3 }, '30\n{"result":3}'],
    ["a resource's text", [resource({ text: "Tea." })], undefined, "Tea."],
    ["a link", [{ type: "resource_link", uri: "file:///a", name: "a" }], undefined, "file:///a"],
    [
      "a note for audio",
      [{ ...IMAGE, type: "audio", mimeType: "audio/wav" }],
      undefined,
      "[audio, not shown]",
    ],
    [
      "a note for a drawing",
      [{ ...IMAGE, mimeType: "image/svg+xml" }],
      undefined,
      "[image, not shown]",
    ],
  ])("%s", async (_, content, structuredContent, shown) => {
    const answers = [gets({ content, structuredContent }), textReply()];
    const { callsign, engine, ask } = await startWithStudio(answers);

    expect((await callsign.create(ask())).output[1].output).toBe(shown);
    expect(promptLines(engine).at(-1)).toBe(`tool: ${shown}`);
  });

  it("the data of an error", async () => {
    const result = { content: [said("No.")], structuredContent: { retry: 3 }, isError: true };
    const { callsign, engine, ask } = await startWithStudio([gets(result), textReply()]);
    await callsign.create(ask());
    expect(promptLines(engine).at(-1)).toBe('tool: Error: No.\n{"retry":3}');
  });

  it("the text of a resource that came as bytes", async () => {
    const blob = Buffer.from("Thé costs 3.").toString("base64");
    const content = [resource({ blob, mimeType: "text/plain; charset=utf-8" })];
    const { callsign, engine, ask } = await startWithStudio([gets({ content }), textReply()]);
    await callsign.create(ask());
    expect(JSON.stringify(engine.lastBody.messages.slice(2))).toContain("Thé costs 3.");
  });
});

describe("an image in a result", () => {
  const imagesIn = ({ messages }) =>
    messages
      .flatMap(({ content }) => (Array.isArray(content) ? content : []))
      .flatMap((part) => part.image_url?.url ?? []);
  const SHOWS = gets({
    content: [said("Look."), IMAGE, resource({ blob: PIXEL, mimeType: "image/png" })],
  });

  it.each([
    ["a chain", true, ({ id }) => ({ previous_response_id: id })],
    ["a stored replay", true, ({ output }) => ({ input: [user("Go"), ...output, user("More")] })],
    [
      "an unstored replay",
      false,
      ({ output }) => ({ input: [user("Go"), ...output, user("More")] }),
    ],
  ])("reaches the model, and again in %s", async (_, store, linkTo) => {
    const { callsign, engine, ask } = await startWithStudio([SHOWS, textReply("Red.")]);
    const { response } = await callsign.stream(ask({ store }));
    const { messages } = engine.lastBody;
    expect(imagesIn(engine.lastBody)).toEqual([PIXEL_URL, PIXEL_URL]);
    expect(response.output[1].output).toBe("Look.\n[image]\n[image]");
    expect(response.output.at(-1).type).toBe("message");

    await callsign.create(ask({ store, ...linkTo(response) }));
    expect(engine.lastBody.messages.slice(0, messages.length)).toEqual(messages);
  });

  it("is one of at most 20", async () => {
    const answers = [gets({ content: Array(22).fill(IMAGE) }), textReply()];
    const { callsign, engine, ask } = await startWithStudio(answers);
    const { output } = await callsign.create(ask());
    expect(imagesIn(engine.lastBody)).toHaveLength(20);
    expect(output[1].output.match(/not shown/g)).toHaveLength(2);
  });

  it.each([
    [500, "image input is not supported - hint: if this is unexpected, provide the mmproj"],
    [400, "Field 'content' must be a string."],
  ])("does not cost the turn on an engine that answers %i %j", async (code, message) => {
    const textOnly = (response, body) =>
      (imagesIn(body).length > 0
        ? status(code, { error: { message } })
        : raw(toSse(textReply("Blind."))))(response);
    const { callsign, engine, calls, ask } = await startWithStudio([SHOWS, textOnly]);
    const { response } = await callsign.stream(ask());
    const next = await callsign.create(ask({ previous_response_id: response.id }));

    expect([textOf(response), textOf(next), calls.length]).toEqual(["Blind.", "Blind.", 1]);
    expect(promptLines(engine)[2]).toMatch(/^tool: Look\..*could not be shown/s);
  });

  it("does not cost the turn at token level", async () => {
    const shop = await startShop();
    const scripts = [callTo("mcp__shop__photo", "{}"), final("Blind.")];
    const { callsign } = await startWithTokens(scripts, { mcp: { allow: [shop.url] } });
    const request = { model: "gpt-oss-20b", input: "Go", tools: [shopTool(shop)] };
    expect(textOf((await callsign.stream(request)).response)).toBe("Blind.");
  });
});
