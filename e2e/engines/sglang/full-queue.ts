import { expect, it } from "vitest";
import { HERMES } from "../support/syntaxes.ts";
import { connect, filler, type Target } from "../support/target.ts";

/** With these flags, SGLang runs one request and lets two wait. */
export const SHORT_QUEUE = ["--max-running-requests", "1", "--max-queued-requests", "2"];

export function itTreatsFullQueueAsBusy(title: string, target: () => Target): void {
  it(`answers 429 while the queue is full, and serves again at once, ${title}`, async () => {
    const { script, attempt } = await connect(target());
    script.say(HERMES.answer(`Hello${filler(200)}`));

    const replies = await Promise.all(Array.from({ length: 8 }, () => attempt({ input: "Hi" })));
    expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200, 429]));

    script.say(HERMES.answer("Hello."));
    expect((await attempt({ input: "Hi" })).status).toBe(200);
  });
}
