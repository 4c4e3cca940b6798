import type { Quirks } from "../../../backends/profile.ts";
import { resolveProfile } from "../../../backends/profiles.ts";
import type { JsonObject } from "../../../base/json.ts";
import { callOf, GREETING, ONE_CITY, outputOf, TOOLS, user } from "../prompts.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import { type ChatClient, describeQuirks } from "./chat-client.ts";

/**
 * A call id in Callsign's format, which is what an engine sees for a call that another one made.
 */
const CALL_ID = "call_5f0c1e7a9b3d42c68e71a0d4";

/** Builds the history of a tool loop in progress, with the given reasoning before its call. */
export function toolLoop(...reasoning: JsonObject[]): JsonObject[] {
  return [user(ONE_CITY), ...reasoning, callOf(CALL_ID, "Paris"), outputOf(CALL_ID)];
}

const HISTORY_TRIALS: Quirks[] = [
  { call_ids: "nine_characters" },
  { call_ids: "numbered" },
  { missing_reasoning: "" },
  { missing_reasoning: " " },
  { missing_signature: resolveProfile("gemini", "chat", {}).missing_signature },
  { call_ids: "numbered", missing_reasoning: " " },
];

export async function probeToolHistory(
  client: ChatClient,
  acceptsTools: boolean,
): Promise<Verdict> {
  if (!acceptsTools) return inconclusive("it needs tools");

  const what = "a call and its result";
  const request = { input: toolLoop(), tools: TOOLS };
  const { attempt, trial } = await client.attemptWithTrials(what, request, HISTORY_TRIALS);

  client.expectServed(what, attempt);
  return conclusive(
    trial ? `needs ${describeQuirks(trial)}` : "it takes a call that it did not make",
  );
}

const message = (role: string, content: string) => ({ type: "message", role, content });
const assistantMessage = message("assistant", "Hello.");

interface RoleOrder {
  what: string;
  request: JsonObject;
  trial: Quirks;
}

/** Orders of roles that some engines reject. Codex and the agent SDKs send every one of them. */
const ROLE_ORDERS: RoleOrder[] = [
  {
    what: "two user messages in a row",
    request: { input: [user("Hi."), user(GREETING)] },
    trial: { merge_user_messages: true },
  },
  {
    what: "a history that ends with the assistant",
    request: { input: [user(GREETING), assistantMessage] },
    trial: { user_after_assistant: true },
  },
  {
    what: "instructions and a later system message",
    request: {
      instructions: "Be kind.",
      input: [user("Hi."), assistantMessage, message("developer", "Be brief."), user(GREETING)],
    },
    trial: { late_system: "hoist" },
  },
  {
    what: "a user message after a result",
    request: { input: [...toolLoop(), user("Thanks.")], tools: TOOLS },
    trial: { assistant_after_tool: true },
  },
];

export async function probeRoles(client: ChatClient, acceptsResults: boolean): Promise<Verdict> {
  const needs: string[] = [];

  for (const { what, request, trial } of ROLE_ORDERS) {
    if (request.tools && !acceptsResults) continue;

    const result = await client.attemptWithTrials(what, request, [trial]);
    if (result.trial) needs.push(describeQuirks(trial));

    const { completion, errorText } = result.attempt;
    if (completion) continue;
    client.session.report("request-served", `expected an answer to ${what}, got: ${errorText}`);
    needs.push(`a way to send ${what}`);
  }
  return conclusive(needs.length > 0 ? `needs ${needs.join(", ")}` : "every order gets through");
}
