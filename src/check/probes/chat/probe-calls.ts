import { plural, show } from "../../describe.ts";
import { AMPLE_TOKENS, TOOL_NAME, TOOLS, TWO_CITIES } from "../prompts.ts";
import { isSuccess } from "../refusals.ts";
import { notShown, shown, type Verdict } from "../session.ts";
import type { Attempt, ChatClient } from "./chat-client.ts";
import type { Completion } from "./read-completion.ts";

const REQUEST = { input: TWO_CITIES, tools: TOOLS, max_output_tokens: AMPLE_TOKENS };

/** The ways in which model families write a call. Prose that names the tool matches none. */
const CALL_IN_TEXT = new RegExp(
  [
    "<tool_call>|\\[TOOL_CALLS\\]|<\\|python_tag\\|>|<[|｜]tool.calls?.(section.)?begin",
    `(<function=|to=functions\\.|"name":\\s*"|^\\s*\\[)${TOOL_NAME}`,
  ].join("|"),
);

export async function probeCalls(client: ChatClient, onToolsTaken: () => void): Promise<Verdict> {
  const { session, settings } = client;
  const attempt = await client.attempt(REQUEST);

  if (!isSuccess(attempt.answer) && /tool.call.parser|--jinja/.test(attempt.answer.text)) {
    const message = `expected calls, got ${attempt.trouble}`;
    throw session.halt("calls-parsed", message, "the engine has no tool parser on");
  }

  const { calls, text, repairs } = attempt.completion ?? (await mend(client, attempt));
  onToolsTaken();

  if (calls.length === 0) {
    const at = text.search(CALL_IN_TEXT);
    if (at === -1) return notShown("the model made no call");

    const message = `expected tool_calls, got the content ${show(text.slice(at))}`;
    throw session.halt("calls-parsed", message, "calls are left in the content");
  }

  const numbered = calls
    .map(({ native }) => native.callId)
    .find((id) => /^functions\..+:\d+$/.test(id ?? ""));
  if (numbered) {
    const observation = `Its call ids are like ${show(numbered)}, and such a model reads them.`;
    settings.need({ call_ids: "numbered" }, observation);
  }

  const mended = repairs.size > 0 ? `, with the repairs ${[...repairs].join(", ")}` : "";
  return shown(`the model made ${plural(calls.length, "call")}${mended}`);
}

async function mend(client: ChatClient, failed: Attempt): Promise<Completion> {
  const { settings } = client;

  const cumulative = failed.reread({ cumulative_arguments: true });
  if (cumulative) {
    settings.need({ cumulative_arguments: true }, "Each fragment repeats the arguments so far.");
    return cumulative;
  }

  const unstreamed = await client.attempt(REQUEST, { stream_tools: false });
  const completion = client.expectServed(
    "a request with tools",
    unstreamed.completion ? unstreamed : failed,
  );
  settings.need({ stream_tools: false }, `Streamed, a request with tools got: ${failed.trouble}`);
  return completion;
}
