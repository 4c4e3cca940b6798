import { describe, expect, it } from "vitest";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { PART_SAMPLES } from "../support/item-samples.ts";
import { assistant, call, output, user } from "../support/items.ts";
import { message, replyOf } from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";

const [AUDIO, VIDEO] = ["input_audio", "input_video_reference"].map((type) => ({
  type,
  ...PART_SAMPLES[type],
}));
const HISTORY = [
  user([AUDIO, VIDEO]),
  assistant("Heard."),
  user("Play it"),
  call("a"),
  output("a", [AUDIO]),
];

describe.each(BACKENDS.filter(({ backend }) => backend !== "responses"))(
  "on $backend",
  ({ start, says, promptOf }) => {
    it.each([AUDIO, VIDEO])("a new $type is refused by name", async (part) => {
      const { callsign } = await start([says()]);
      const { error } = await callsign.attempt({
        input: [user([part]), { role: "developer", content: "Be brief." }],
      });
      expect(error).toMatchObject({
        code: "unsupported_parameter",
        message: expect.stringContaining(`'${part.type}'`),
      });
    });

    it.each([
      [
        "a late output",
        [{ ...call("a"), async: true }, user("And?"), assistant("Wait.")],
        output("a"),
      ],
      ["a notice", [], { type: "function_call_output", name: "recorder" }],
    ])("%s is not refused for its audio or its image", async (_, before, item) => {
      const { callsign, engine } = await start([says()]);
      const image = { type: "input_image", ...PART_SAMPLES.input_image };
      await callsign.create({
        input: [user("Hi"), ...before, { ...item, output: [AUDIO, image] }],
      });
      expect(engine.promptText ?? JSON.stringify(engine.lastBody)).toContain("Audio is left out");
    });

    it("the model is told of one that the client cannot take back", async () => {
      const { callsign, engine } = await start([says()]);
      await callsign.create({ input: HISTORY });
      expect(promptOf(engine)).toMatch(
        inOrder("Audio is left out", "video is left out", "Play it", "Audio is left out"),
      );
    });
  },
);

describe("a Responses upstream", () => {
  it("gets audio and video as they came, in messages and in outputs", async () => {
    const { callsign, engine } = await startResponses([replyOf(message())]);
    const raw = { ...AUDIO, format: { type: "audio/pcm", sample_rate: 16_000 } };
    await callsign.create({ input: [...HISTORY, user([raw])] });

    const { input } = engine.lastBody;
    expect([input[0].content, input[4].output, input[5].content]).toEqual([
      [AUDIO, VIDEO],
      [AUDIO],
      [raw],
    ]);
  });

  it.each([AUDIO, VIDEO])("is not sent a $type without a source", async ({ type }) => {
    const { callsign, engine } = await startResponses([]);
    const { error } = await callsign.attempt({ input: [user([{ type }])] });
    expect([error.param, engine.requests]).toEqual(["input[0].content[0]", []]);
  });
});
