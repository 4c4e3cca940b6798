import { plural } from "../report/describe.ts";
import { GREETING, PADDING, PADDING_TOKENS } from "./prompts.ts";
import { conclusive, inconclusive, type ProbeSession, type Verdict } from "./session.ts";

/** Sends a request that holds the text, and returns the reply's count of prompt tokens. */
type CountPrompt = (text: string) => Promise<number>;

interface ResultsProbe {
  callCount: number;
  /** Sends the text as the result of every call. */
  countAsResults: CountPrompt;
  countAsMessage: CountPrompt;
  /** The API's word for the tokens of a prompt. */
  unit: string;
  remedy: string;
}

/**
 * Whether padding in a user's message raises the count of prompt tokens. If it does not, a count
 * that stays the same proves nothing.
 */
export async function countsPadding(countAsMessage: CountPrompt): Promise<boolean> {
  const short = await countAsMessage(GREETING);
  return (await countAsMessage(`${GREETING} ${PADDING}`)) >= short + PADDING_TOKENS;
}

/** Returns the results of a turn's calls twice, short and padded, to see if they reach the model. */
export async function probePaddedResults(
  session: ProbeSession,
  { callCount, countAsResults, countAsMessage, unit, remedy }: ResultsProbe,
): Promise<Verdict> {
  const short = await countAsResults("Sunny.");
  const padded = await countAsResults(PADDING);
  const results = plural(callCount, "result");

  if (padded >= short + PADDING_TOKENS) {
    return conclusive(`${results} reached the model, by its token count`);
  }
  if (!(await countsPadding(countAsMessage))) {
    return inconclusive(`${results} taken, but no token count shows them in the prompt`);
  }

  const message = `short results gave ${short} ${unit}, and far longer ones ${padded}`;
  throw session.abort("output-paired", message, `${results} taken, and dropped`, remedy);
}
