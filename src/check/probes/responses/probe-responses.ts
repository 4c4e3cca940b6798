import { plural, show } from "../../describe.ts";
import { objectOf } from "../../json.ts";
import { GREETING, ONE_CITY, TOOLS, TWO_CITIES, user } from "../prompts.ts";
import { isSuccess } from "../refusals.ts";
import { notShown, type Session, shown, type Verdict } from "../session.ts";
import { probeChainedOutput, probeReplayedOutput, type Question } from "./probe-outputs.ts";
import { StateProbes } from "./probe-state.ts";
import { pathOf, ResponsesClient, type Turn } from "./responses-client.ts";

/** The least that OpenAI takes. Two calls do not fit in it. */
const TOKEN_LIMIT = 16;

export async function probeResponses(session: Session): Promise<void> {
  const client = new ResponsesClient(session);
  const state = new StateProbes(client);
  let called: Question | undefined;
  let uncut: Turn | undefined;

  async function askForCalls(prompt: string, least: number): Promise<[Turn, Verdict]> {
    const turn = await client.ask({ input: [user(prompt)], tools: TOOLS });
    const count = turn.calls.length;
    const detail = `the model made ${plural(count, "call")}`;

    if (count > 0) called = { prompt, turn };
    return [turn, count >= least ? shown(detail) : notShown(detail)];
  }

  try {
    await session.run("text", () => probeText(client));
    await session.run("one call", async () => (await askForCalls(ONE_CITY, 1))[1]);
    await session.run("parallel calls", async () => {
      const [turn, verdict] = await askForCalls(TWO_CITIES, 2);
      uncut = turn;
      return verdict;
    });
    await session.run("call output", () => probeReplayedOutput(client, called));
    await session.run("stored response", () => state.probeStored());
    await session.run("state", () => state.probeChain());
    await session.run("chained output", () =>
      state.takesChains ? probeChainedOutput(client, called) : notShown("it needs state"),
    );
    await session.run("token limit", () => probeLimit(client, uncut));
  } finally {
    if (client.ids.size > 0) await session.run("delete", () => deleteResponses(client));
  }
}

async function probeText(client: ResponsesClient): Promise<Verdict> {
  const { items } = await client.ask({ input: [user(GREETING)], store: false });

  return items.some(({ type }) => type === "message")
    ? shown("the model wrote a message")
    : notShown("the model wrote no message");
}

/** `uncut` is the answer to the same prompt with room to spare. */
async function probeLimit(client: ResponsesClient, uncut: Turn | undefined): Promise<Verdict> {
  const { session } = client;
  const { response, outputTokens } = await client.ask({
    input: [user(TWO_CITIES)],
    tools: TOOLS,
    max_output_tokens: TOKEN_LIMIT,
    store: false,
  });

  if (response.status === "incomplete") {
    return shown(
      `incomplete, for the reason ${show(objectOf(response.incomplete_details).reason)}`,
    );
  }
  if (outputTokens === undefined) return notShown("the server counts no tokens");

  const detail = `${show(response.status)} after ${outputTokens} of ${TOKEN_LIMIT} tokens`;
  if (outputTokens > TOKEN_LIMIT) {
    session.report("limit-obeyed", `the limit was ${TOKEN_LIMIT}, but it used ${outputTokens}`);
  }
  // A reply may end by itself on the last token that it is allowed.
  if (outputTokens !== TOKEN_LIMIT || uncut?.outputTokens === TOKEN_LIMIT) return notShown(detail);

  session.report("cut-reported", `expected the status "incomplete", got ${detail}`);
  return shown(detail);
}

/** Those with `store: false` are deleted too, as a server may store them all the same. */
async function deleteResponses({ session, ids }: ResponsesClient): Promise<Verdict> {
  let deleted = 0;

  for (const path of [...ids].reverse().flatMap((id) => pathOf(id) ?? [])) {
    const answer = await session.endpoint.send({ method: "DELETE", path });
    if (answer.breach) return notShown(`some responses may be left: ${answer.breach}`);
    if (isSuccess(answer)) deleted++;
  }
  return deleted > 0
    ? shown(`deleted ${plural(deleted, "response")} that the probes stored`)
    : notShown("the server deleted nothing: it may store nothing, or have refused");
}
