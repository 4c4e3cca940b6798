import { plural, show } from "../../describe.ts";
import type { JsonObject } from "../../json.ts";
import { BALLAST, BALLAST_TOKENS, outputOf, TOOLS, user } from "../prompts.ts";
import { describeRefusal } from "../refusals.ts";
import { notShown, shown, type Verdict } from "../session.ts";
import type { ResponsesClient, Turn } from "./responses-client.ts";

/** A prompt, and the turn in which the model answered it with calls. */
export interface Question {
  prompt: string;
  turn: Turn;
}

const NO_CALL = notShown("the model made no call to answer");

/** Answers as a client without state does: the whole history, then the outputs. */
export async function probeReplayedOutput(client: ResponsesClient, question: Question | undefined) {
  if (!question) return NO_CALL;

  const history = [user(question.prompt), ...replayable(question.turn.items)];
  return answerCalls(client, question, (outputs) => ({ input: [...history, ...outputs] }));
}

/** Answers as a client with state does: the outputs alone. */
export async function probeChainedOutput(client: ResponsesClient, question: Question | undefined) {
  if (!question) return NO_CALL;

  const previous_response_id = question.turn.response.id;
  return answerCalls(client, question, (input) => ({ previous_response_id, input }));
}

/** OpenAI refuses reasoning that it cannot decrypt, and the ids of the items that followed it. */
function replayable(items: readonly JsonObject[]): JsonObject[] {
  const isOpen = ({ type, encrypted_content }: JsonObject) =>
    type === "reasoning" && !encrypted_content;

  return items.some(isOpen)
    ? items.filter((item) => !isOpen(item)).map((item) => ({ ...item, id: undefined }))
    : [...items];
}

/** Answers twice, briefly and at length, so that the outputs alone make the counts differ. */
async function answerCalls(
  client: ResponsesClient,
  { prompt, turn }: Question,
  toRequest: (outputs: JsonObject[]) => JsonObject,
): Promise<Verdict> {
  const { session } = client;
  const ids = turn.calls.map(({ call_id }) => call_id);
  const outputs = plural(ids.length, "output");

  async function countWith(text: string): Promise<number | undefined> {
    // Reversed, so that they cannot be paired by position.
    const request = toRequest(ids.map((id) => outputOf(id, text)).reverse());
    const answer = await client.post({ ...request, tools: TOOLS, store: false });
    if (![400, 404, 422].includes(answer.status)) return client.read(answer).inputTokens;

    const message = `the stream gave ${show(ids)}, but answering got ${describeRefusal(answer)}`;
    throw session.halt("output-paired", message, `${outputs} refused`);
  }

  const untold = notShown(`${outputs} taken, but no token count shows them in the prompt`);
  const brief = await countWith("Sunny.");
  if (brief === undefined || turn.inputTokens === undefined) return untold;

  const long = (await countWith(`Sunny. ${BALLAST}`)) ?? 0;
  const enough = brief + BALLAST_TOKENS;
  if (long >= enough) return shown(`${outputs} reached the model, by its token count`);

  // The count proves nothing unless it does grow for the same text from a user.
  const input = [user(`${prompt} ${BALLAST}`)];
  const control = await client.ask({ input, tools: TOOLS, store: false });
  if ((control.inputTokens ?? 0) < turn.inputTokens + BALLAST_TOKENS) return untold;

  const message = `short outputs gave ${brief} input tokens, and far longer ones ${long}`;
  throw session.halt("output-paired", message, `${outputs} taken, and dropped`);
}
