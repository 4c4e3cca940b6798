import { expect, it } from "vitest";
import { WEATHER } from "../../../test/support/items.ts";
import type { Syntax } from "./syntaxes.ts";
import { connect, type Target } from "./target.ts";

/** For the ways to an engine on which Callsign can count, rather than estimate. */
export function itCountsTokens(title: string, syntax: Syntax, target: () => Target): void {
  it(`counts the tokens of a request as the model would see them, ${title}`, async () => {
    const { callsign, model, script, ask } = await connect(target());
    const request = { model, instructions: "Be brief.", input: "Weather?", tools: [WEATHER] };
    script.say(syntax.answer("Sunny."));
    await ask(request);

    const { headers, body } = await callsign.request("POST", "/v1/responses/input_tokens", request);
    expect(headers.get("x-callsign-token-count")).toBe("exact");
    expect(body.input_tokens).toBe(script.requests[0].promptTokens);
  });
}
