import { plural, show } from "../../report/describe.ts";
import { findLeak } from "../leaks/find-leak.ts";
import { reportLeak, reportNoParser } from "../leaks/report-leak.ts";
import { AMPLE_TOKENS, TOOLS, TWO_CITIES } from "../prompts.ts";
import { describeRefusal, isSuccess } from "../refusals.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import type { ChatAttempt, ChatClient } from "./chat-client.ts";
import type { Completion } from "./read-completion.ts";

const REQUEST = { input: TWO_CITIES, tools: TOOLS, max_output_tokens: AMPLE_TOKENS };

export async function probeCalls(
  client: ChatClient,
  onToolsAccepted: () => void,
): Promise<Verdict> {
  const { session, settings } = client;
  const attempt = await client.attempt(REQUEST);

  if (!isSuccess(attempt.reply) && /tool.call.parser|--jinja/.test(attempt.reply.text)) {
    throw reportNoParser(session, settings.profileName, describeRefusal(attempt.reply));
  }

  const { calls, text, reasoning, repairs } =
    attempt.completion ?? (await recoverCalls(client, attempt));
  onToolsAccepted();

  if (calls.length === 0) {
    const leak = findLeak(text, reasoning?.text ?? "");
    if (leak) throw reportLeak(session, settings.profileName, leak);
    return inconclusive("the model made no call");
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
