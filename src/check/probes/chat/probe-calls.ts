import { plural, show } from "../../report/describe.ts";
import { AMPLE_TOKENS, TOOL_NAME, TOOLS, TWO_CITIES } from "../prompts.ts";
import { isSuccess } from "../refusals.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import type { ChatAttempt, ChatClient } from "./chat-client.ts";
import type { Completion } from "./read-completion.ts";

const REQUEST = { input: TWO_CITIES, tools: TOOLS, max_output_tokens: AMPLE_TOKENS };

/** Matches the tool call syntax of the common model families, but not prose that names the tool. */
const CALL_IN_TEXT = new RegExp(
  [
    "<tool_call>|\\[TOOL_CALLS\\]|<\\|python_tag\\|>|<[|｜]tool.calls?.(section.)?begin",
    `(<function=|to=functions\\.|"name":\\s*"|^\\s*\\[)${TOOL_NAME}`,
  ].join("|"),
);

export async function probeCalls(
  client: ChatClient,
  onToolsAccepted: () => void,
): Promise<Verdict> {
  const { session, settings } = client;
  const attempt = await client.attempt(REQUEST);

  if (!isSuccess(attempt.reply) && /tool.call.parser|--jinja/.test(attempt.reply.text)) {
    const message = `expected calls, got ${attempt.errorText}`;
    throw session.abort("calls-parsed", message, "the engine has no tool parser on");
  }

  const { calls, text, repairs } = attempt.completion ?? (await recoverCalls(client, attempt));
  onToolsAccepted();

  if (calls.length === 0) {
    const at = text.search(CALL_IN_TEXT);
    if (at === -1) return inconclusive("the model made no call");

    const message = `expected tool_calls, got the content ${show(text.slice(at))}`;
    throw session.abort("calls-parsed", message, "calls are left in the content");
  }

  const numbered = calls
    .map(({ native }) => native.callId)
    .find((id) => /^functions\..+:\d+$/.test(id ?? ""));
  if (numbered) {
    const observation = `Its call ids are like ${show(numbered)}, and such a model reads them.`;
    settings.addQuirks({ call_ids: "numbered" }, observation);
  }

  const repaired = repairs.size > 0 ? `, with the repairs ${[...repairs].join(", ")}` : "";
  return conclusive(`the model made ${plural(calls.length, "call")}${repaired}`);
}

/** Looks for a quirk under which a failed request with tools works, and adds it to the settings. */
async function recoverCalls(client: ChatClient, failed: ChatAttempt): Promise<Completion> {
  const { settings } = client;

  const cumulative = failed.reread({ cumulative_arguments: true });
  if (cumulative) {
    settings.addQuirks(
      { cumulative_arguments: true },
      "Each fragment repeats the arguments so far.",
    );
    return cumulative;
  }

  const unstreamed = await client.attempt(REQUEST, { stream_tools: false });
  const completion = client.expectServed(
    "a request with tools",
    unstreamed.completion ? unstreamed : failed,
  );
  settings.addQuirks(
    { stream_tools: false },
    `Streamed, a request with tools got: ${failed.errorText}`,
  );
  return completion;
}
