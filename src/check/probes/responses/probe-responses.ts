import { isNonEmptyString, listOf, objectOf } from "../../json.ts";
import { plural, show } from "../../report/describe.ts";
import { expectNoLeak } from "../leaks/report-leak.ts";
import { GREETING, ONE_CITY, TOOLS, TWO_CITIES, user } from "../prompts.ts";
import { isSuccess } from "../refusals.ts";
import { conclusive, inconclusive, type ProbeSession, type Verdict } from "../session.ts";
import { type CallingTurn, probeChainedOutput, probeReplayedOutput } from "./probe-outputs.ts";
import { StateProbes } from "./probe-state.ts";
import { type ProbeTurn, pathOf, ResponsesClient } from "./responses-client.ts";

/** The lowest `max_output_tokens` that OpenAI accepts. Two calls do not fit in it. */
const TOKEN_LIMIT = 16;

export async function probeResponses(session: ProbeSession): Promise<void> {
  const client = new ResponsesClient(session);
  const state = new StateProbes(client);
  let called: CallingTurn | undefined;
  let uncut: ProbeTurn | undefined;

  async function probeCalls(prompt: string, least: number): Promise<Verdict> {
    const reply = await client.post({ input: [user(prompt)], tools: TOOLS });
    const turn = client.read(reply);
    const count = turn.calls.length;
    const detail = `the model made ${plural(count, "call")}`;

    if (prompt === TWO_CITIES) uncut = turn;
    if (count > 0) called = { prompt, turn };
    else await expectNoLeak(session, reply, textOf(turn, "message"), textOf(turn, "reasoning"));
    return count >= least ? conclusive(detail) : inconclusive(detail);
  }

  try {
    await session.run("text", () => probeText(client));
    await session.run("one call", () => probeCalls(ONE_CITY, 1));
    await session.run("parallel calls", () => probeCalls(TWO_CITIES, 2));
    await session.run("call output", () => probeReplayedOutput(client, called));
    await session.run("stored response", () => state.probeStored());
    await session.run("state", () => state.probeChain());
    await session.run("chained output", () =>
      state.acceptsChains ? probeChainedOutput(client, called) : inconclusive("it needs state"),
    );
    await session.run("token limit", () => probeLimit(client, uncut));
  } finally {
    if (client.ids.size > 0) await session.run("delete", () => deleteResponses(client));
  }
}

async function probeText(client: ResponsesClient): Promise<Verdict> {
  const { items } = await client.ask({ input: [user(GREETING)], store: false });

  return items.some(({ type }) => type === "message")
    ? conclusive("the model wrote a message")
    : inconclusive("the model wrote no message");
}

/** Joins the text of a turn's items of one type. Some servers send all reasoning as a summary. */
function textOf({ items }: ProbeTurn, type: string): string {
  return items
    .filter((item) => item.type === type)
    .flatMap(({ summary, content }) => [...listOf(summary), ...listOf(content)])
    .map((part) => objectOf(part).text)
    .filter(isNonEmptyString)
    .join("");
}

/**
 * Checks how a reply ends at the token limit. `uncut` is the turn that the same prompt gave with a
 * generous limit.
 */
async function probeLimit(client: ResponsesClient, uncut: ProbeTurn | undefined): Promise<Verdict> {
  const { session } = client;
  const { response, outputTokens } = await client.ask({
    input: [user(TWO_CITIES)],
    tools: TOOLS,
    max_output_tokens: TOKEN_LIMIT,
    store: false,
  });

  if (response.status === "incomplete") {
    return conclusive(
      `incomplete, for the reason ${show(objectOf(response.incomplete_details).reason)}`,
    );
  }
  if (outputTokens === undefined) return inconclusive("the server counts no tokens");

  const detail = `${show(response.status)} after ${outputTokens} of ${TOKEN_LIMIT} tokens`;
  if (outputTokens > TOKEN_LIMIT) {
    session.report("limit-obeyed", `the limit was ${TOKEN_LIMIT}, but it used ${outputTokens}`);
  }
  // A reply may end by itself on the last token that it is allowed.
  if (outputTokens !== TOKEN_LIMIT || uncut?.outputTokens === TOKEN_LIMIT)
    return inconclusive(detail);

  session.report("cut-reported", `expected the status "incomplete", got ${detail}`);
  return conclusive(detail);
}

/**
 * Deletes the responses that the probes created. That includes those with `store: false`, because a
 * server may store them anyway.
 */
async function deleteResponses({ session, ids }: ResponsesClient): Promise<Verdict> {
  let deleted = 0;

  for (const path of [...ids].reverse().flatMap((id) => pathOf(id) ?? [])) {
    const reply = await session.endpoint.send({ method: "DELETE", path });
    if (reply.interruption)
      return inconclusive(`some responses may be left: ${reply.interruption}`);
    if (isSuccess(reply)) deleted++;
  }
  return deleted > 0
    ? conclusive(`deleted ${plural(deleted, "response")} that the probes stored`)
    : inconclusive("the server deleted nothing: it may store nothing, or have refused");
}
