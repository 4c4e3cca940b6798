import type { Quirks } from "../../../backends/profile.ts";
import { resolveProfile } from "../../../backends/profiles.ts";
import type { JsonObject } from "../../../base/json.ts";
import { callOf, GREETING, ONE_CITY, outputOf, TOOLS, user } from "../prompts.ts";
import { notShown, shown, type Verdict } from "../session.ts";
import { type ChatClient, describeQuirks } from "./chat-client.ts";

/** Of the form that Callsign mints, which is what an engine sees of another engine's call. */
const CALL_ID = "call_5f0c1e7a9b3d42c68e71a0d4";

/** A tool loop in progress, with these items before its call. */
export function toolLoop(...thoughts: JsonObject[]): JsonObject[] {
  return [user(ONE_CITY), ...thoughts, callOf(CALL_ID, "Paris"), outputOf(CALL_ID)];
}

const HISTORY_TRIALS: Quirks[] = [
  { call_ids: "nine_characters" },
  { call_ids: "numbered" },
  { missing_reasoning: "" },
  { missing_reasoning: " " },
  { missing_signature: resolveProfile("gemini", "chat", {}).missing_signature },
  { call_ids: "numbered", missing_reasoning: " " },
];

export async function probeToolHistory(client: ChatClient, takesTools: boolean): Promise<Verdict> {
  if (!takesTools) return notShown("it needs tools");

  const what = "a call and its result";
  const request = { input: toolLoop(), tools: TOOLS };
  const { attempt, trial } = await client.settle(what, request, HISTORY_TRIALS);

  client.expectServed(what, attempt);
  return shown(trial ? `needs ${describeQuirks(trial)}` : "it takes a call that it did not make");
}

const message = (role: string, content: string) => ({ type: "message", role, content });
const said = message("assistant", "Hello.");

interface Order {
  what: string;
  request: JsonObject;
  trial: Quirks;
}

/** Codex and the agent SDKs send every one of these. */
const ORDERS: Order[] = [
  {
    what: "two user messages in a row",
    request: { input: [user("Hi."), user(GREETING)] },
    trial: { merge_user_messages: true },
  },
  {
    what: "a history that ends with the assistant",
    request: { input: [user(GREETING), said] },
    trial: { user_after_assistant: true },
  },
  {
    what: "instructions and a later system message",
    request: {
      instructions: "Be kind.",
      input: [user("Hi."), said, message("developer", "Be brief."), user(GREETING)],
    },
    trial: { late_system: "hoist" },
  },
  {
    what: "a user message after a result",
    request: { input: [...toolLoop(), user("Thanks.")], tools: TOOLS },
    trial: { assistant_after_tool: true },
  },
];

export async function probeRoles(client: ChatClient, takesResults: boolean): Promise<Verdict> {
  const needs: string[] = [];

  for (const { what, request, trial } of ORDERS) {
    if (request.tools && !takesResults) continue;

    const settled = await client.settle(what, request, [trial]);
    if (settled.trial) needs.push(describeQuirks(trial));

    const { completion, trouble } = settled.attempt;
    if (completion) continue;
    client.session.report("request-served", `expected an answer to ${what}, got: ${trouble}`);
    needs.push(`a way to send ${what}`);
  }
  return shown(needs.length > 0 ? `needs ${needs.join(", ")}` : "every order gets through");
}
