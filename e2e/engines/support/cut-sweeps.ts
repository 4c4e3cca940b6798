import { describe, expect, it } from "vitest";
import { callsOf, tool } from "../../../test/support/items.ts";
import type { Syntax } from "./syntaxes.ts";
import { connect, filler, parseCall, parseCalls, type Target } from "./target.ts";

/** No parameter is required, so a call that lost one would still fit the schema. */
export const RM = tool("rm", { path: { type: "string" }, dry_run: { type: "boolean" } });

/** Any beginning of this call, if it were closed and run, would delete what was not meant. */
export const RM_CALL = {
  name: "rm",
  arguments: { path: "/home/me/project/build/tmp", dry_run: true },
};

const REQUEST = { input: "Clean up", tools: [RM] };

/** Some engines keep the last few tokens of the window for themselves. */
const MOST_RESERVED_TOKENS = 8;
const SWEEP_TIMEOUT_MS = 180_000;

/** For each kind of cut, the fields that leave `room` tokens for the reply. */
const CUTS = {
  "the token limit": (room: number) => ({ max_output_tokens: room }),
  "the window": (room: number, free: number) => ({ input: REQUEST.input + filler(free - room) }),
};

/** Cuts a call after each of its tokens, by the token limit and by the window. */
export function describeCutSweeps(title: string, syntax: Syntax, target: () => Target): void {
  describe.each([1, 5])(`${title}, with %i tokens to a step`, (tokensPerStep) => {
    it.each(Object.entries(CUTS))(
      "never releases a call that %s has cut",
      async (_, leaveRoom) => {
        const { script, stream, ask, window } = await connect(target());
        script.say(syntax.calls(RM_CALL), { tokensPerStep });

        const whole = await ask(REQUEST);
        expect(parseCalls(whole)).toEqual([RM_CALL]);
        const { input_tokens, output_tokens } = whole.usage;
        const askWith = (room) => stream({ ...REQUEST, ...leaveRoom(room, window - input_tokens) });

        let cutsInsideCall = 0;
        for (let room = MOST_RESERVED_TOKENS; room < output_tokens; room++) {
          const { events, response } = await askWith(room);
          expectCut(events, `with room for ${room} of ${output_tokens} tokens`);
          cutsInsideCall += callsOf(response).length;
        }
        expect(cutsInsideCall).toBeGreaterThan(0);

        const { response } = await askWith(output_tokens + MOST_RESERVED_TOKENS);
        expect(response.status).toBe("completed");
        expect(parseCalls(response)).toEqual([RM_CALL]);
      },
      SWEEP_TIMEOUT_MS,
    );
  });
}

/** For Chat routes, which alone say that a stop string ended the reply. */
export function itHoldsCallsCutByStopString(syntax: Syntax, target: () => Target): void {
  it("never releases a call that the client's stop string has cut", async () => {
    const { script, ask } = await connect(target());
    script.say(syntax.calls(RM_CALL));

    const response = await ask({ ...REQUEST, stop: ["/build"] });
    const released = callsOf(response).filter(({ status }) => status === "completed");
    // An engine may look for stop strings only outside of calls.
    expect([[], [RM_CALL]]).toContainEqual(released.map(parseCall));
  });
}

/** The response is incomplete, and no event tells a client that it may run a call. */
export function expectCut(events, label?: string): void {
  const { response } = events.at(-1);
  expect(response, label).toMatchObject({
    status: "incomplete",
    incomplete_details: { reason: "max_output_tokens" },
  });

  const released = [
    ...events.filter(({ type }) => type === "response.function_call_arguments.done"),
    ...[...events.map(({ item }) => item), ...response.output].filter(
      (item) => item?.type === "function_call" && item.status === "completed",
    ),
  ];
  expect(released, label).toEqual([]);
}
