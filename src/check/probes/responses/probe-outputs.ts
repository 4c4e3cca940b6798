import type { JsonObject } from "../../../base/json.ts";
import { plural, show } from "../../report/describe.ts";
import { outputOf, PADDING, PADDING_TOKENS, TOOLS, user } from "../prompts.ts";
import { describeRefusal } from "../refusals.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import type { ProbeTurn, ResponsesClient } from "./responses-client.ts";

/** A prompt, and the turn in which the model answered it with calls. */
export interface CallingTurn {
  prompt: string;
  turn: ProbeTurn;
}

const NO_CALL = inconclusive("the model made no call to answer");

/** Answers the calls as a stateless client does, with the whole history and then the outputs. */
export async function probeReplayedOutput(
  client: ResponsesClient,
  calling: CallingTurn | undefined,
) {
  if (!calling) return NO_CALL;

  const history = [user(calling.prompt), ...replayable(calling.turn.items)];
  return answerCalls(client, calling, (outputs) => ({ input: [...history, ...outputs] }));
}

/**
 * Answers the calls as a stateful client does, with `previous_response_id` and only the outputs.
 */
export async function probeChainedOutput(
  client: ResponsesClient,
  calling: CallingTurn | undefined,
) {
  if (!calling) return NO_CALL;

  const previous_response_id = calling.turn.response.id;
  return answerCalls(client, calling, (input) => ({ previous_response_id, input }));
}

/**
 * Prepares output items to be sent back as input. OpenAI rejects reasoning that has no encrypted
 * content, and also the ids of the items that followed such reasoning, so both are removed.
 */
function replayable(items: readonly JsonObject[]): JsonObject[] {
  const isOpen = ({ type, encrypted_content }: JsonObject) =>
    type === "reasoning" && !encrypted_content;

  return items.some(isOpen)
    ? items.filter((item) => !isOpen(item)).map((item) => ({ ...item, id: undefined }))
    : [...items];
}

/**
 * Checks that call outputs reach the model. It sends short outputs and then long ones, so that any
 * difference in input tokens is due to the outputs.
 */
async function answerCalls(
  client: ResponsesClient,
  { prompt, turn }: CallingTurn,
  toRequest: (outputs: JsonObject[]) => JsonObject,
): Promise<Verdict> {
  const { session } = client;
  const ids = turn.calls.map(({ call_id }) => call_id);
  const outputs = plural(ids.length, "output");

  async function countWith(text: string): Promise<number | undefined> {
    // The outputs are reversed, so that the server cannot pair them with the calls by position.
    const request = toRequest(ids.map((id) => outputOf(id, text)).reverse());
    const reply = await client.post({ ...request, tools: TOOLS, store: false });
    if (![400, 404, 422].includes(reply.status)) return client.read(reply).inputTokens;

    const message = `the stream gave ${show(ids)}, but answering got ${describeRefusal(reply)}`;
    throw session.abort("output-paired", message, `${outputs} refused`);
  }

  const unproven = inconclusive(`${outputs} taken, but no token count shows them in the prompt`);
  const brief = await countWith("Sunny.");
  if (brief === undefined || turn.inputTokens === undefined) return unproven;

  const long = (await countWith(`Sunny. ${PADDING}`)) ?? 0;
  const enough = brief + PADDING_TOKENS;
  if (long >= enough) return conclusive(`${outputs} reached the model, by its token count`);

  // An unchanged count proves nothing, unless the same text in a user message does raise it.
  const input = [user(`${prompt} ${PADDING}`)];
  const control = await client.ask({ input, tools: TOOLS, store: false });
  if ((control.inputTokens ?? 0) < turn.inputTokens + PADDING_TOKENS) return unproven;

  const message = `short outputs gave ${brief} input tokens, and far longer ones ${long}`;
  throw session.abort("output-paired", message, `${outputs} taken, and dropped`);
}
