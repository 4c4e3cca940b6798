import fc from "fast-check";
import { expect, it } from "vitest";
import { SseFrames } from "../../src/frontends/responses/sse-frames.ts";

const BASE = {
  type: "response.output_text.delta",
  item_id: "msg_1",
  output_index: 0,
  logprobs: [],
};

/** Each of these changes, adds or lacks a field. */
const OTHERS = [
  { ...BASE, type: "response.refusal.delta" },
  { ...BASE, item_id: "msg_2" },
  { ...BASE, output_index: 1 },
  { ...BASE, content_index: 1 },
  { ...BASE, logprobs: undefined },
  { ...BASE, logprobs: [{ token: "a" }] },
  { type: BASE.type, item_id: BASE.item_id },
];

const fields = fc.oneof(fc.constant(BASE), fc.constantFrom(...OTHERS));
const delta = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.constantFrom('"\n\n\ud83c', undefined, {}),
);

it("each frame holds its own event, whatever came before it", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fields, delta), { minLength: 2 }), (sent) => {
      const frames = new SseFrames();

      for (const [sequence_number, [rest, delta]] of sent.entries()) {
        const event = { ...structuredClone(rest), delta, sequence_number };
        const [name, data, ...blanks] = frames.frameOf(event).split("\n");

        expect([name, ...blanks]).toEqual([`event: ${event.type}`, "", ""]);
        expect(JSON.parse(data.replace(/^data: /, ""))).toEqual(event);
      }
    }),
    { seed: 8, numRuns: 300 },
  );
});
