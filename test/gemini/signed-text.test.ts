import { expect, it } from "vitest";
import { startGemini } from "../support/gemini-engine.ts";
import { finish, newSignature, say, says } from "../support/gemini-frames.ts";
import { assistant, user } from "../support/items.ts";

it("puts a signed piece back in its own place, once, however often its seal is sent", async () => {
  const thoughtSignature = newSignature();
  const answers = [[say("Hi. It is 3"), say(".", thoughtSignature), finish()], says()];
  const { callsign, engine } = await startGemini(answers);
  const { output } = await callsign.create({ input: "Time?", store: false });

  const { id, ...sealed } = output.find(({ type }) => type === "reasoning");
  const input = [user("Time?"), assistant("Hi. It is 3."), sealed, sealed, user("Thanks.")];
  await callsign.create({ input, store: false });
  expect(engine.lastBody.contents[1].parts).toEqual([
    { text: "Hi. It is 3" },
    { text: ".", thoughtSignature },
  ]);
});
