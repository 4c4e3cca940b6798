import { randomInt } from "node:crypto";
import { readReportedError } from "../../../backends/failures/reported-error.ts";
import { type JsonObject, parseJsonObject } from "../../../base/json.ts";
import { mintId } from "../../../protocol/ids.ts";
import { isHarmless } from "../../items/check-output.ts";
import { fitsDepth, listOf, objectOf } from "../../json.ts";
import { findDifference, show } from "../../report/describe.ts";
import type { ProbeReply } from "../endpoint.ts";
import { PADDING, PADDING_TOKENS, user } from "../prompts.ts";
import { describeRefusal, errorBodyOf, isSuccess } from "../refusals.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import { type ProbeTurn, pathOf, type ResponsesClient } from "./responses-client.ts";

const RECALL = user("What was the code? Say only the code.");

/** Stores one turn, reads it back, and continues from it. */
export class StateProbes {
  /** Whether the server accepted a `previous_response_id`, and was not found to ignore it. */
  acceptsChains = false;

  readonly #client: ResponsesClient;
  readonly #code = String(randomInt(1e8, 1e9));
  readonly #opening = user(`${PADDING} The code is ${this.#code}. Say only OK.`);
  #parent: ProbeTurn | undefined;
  #isStored = false;

  constructor(client: ResponsesClient) {
    this.#client = client;
  }

  async probeStored(): Promise<Verdict> {
    const { session } = this.#client;
    this.#parent = await this.#client.ask({ input: [this.#opening] });

    const { response } = this.#parent;
    const path = pathOf(response.id);
    if (!path) return inconclusive("the response has no id to ask for");

    const reply = await session.send({ method: "GET", path });
    session.expectReply(reply);
    if (!isSuccess(reply)) return inconclusive(`the server gives none back (${reply.status})`);

    this.#isStored = true;
    const [streamed, stored] = [response, parseJsonObject(reply.text) ?? {}].map(comparableFields);
    const difference = findDifference("response", streamed, stored, isHarmless);
    if (!difference) return conclusive("it equals the streamed one");

    const { path: field, before, after } = difference;
    const message = `${field} was ${before} in the stream, but is ${after} when stored`;
    throw session.abort("stored-matches", message, "it differs from the streamed one");
  }

  async probeChain(): Promise<Verdict> {
    const client = this.#client;
    const parent = this.#parent;
    if (!parent) return inconclusive("there is no turn to continue");

    const reply = await this.#continue(parent.response.id);
    if (isRefusal(reply)) return this.#judgeRefusal(reply, parent);

    const verdict = await this.#judgeContext(client.read(reply), parent);

    const unknownId = mintId("resp");
    const strayReply = await this.#continue(unknownId);
    // A server may also reject the id inside a stream, so a 200 alone is not a fault.
    if (isSuccess(strayReply) && /"response\.(completed|incomplete)"/.test(strayReply.text)) {
      client.read(strayReply);
      const message = `expected a refusal of the made-up id ${show(unknownId)}, got ${strayReply.status}`;
      throw client.session.abort("state-kept", message, "an unknown id is accepted");
    }

    this.acceptsChains = true;
    return verdict;
  }

  #continue(id: unknown): Promise<ProbeReply> {
    return this.#client.post({ previous_response_id: id, input: [RECALL], store: false });
  }

  /**
   * Decides whether refusing a `previous_response_id` is a fault. A stateless server may refuse it,
   * but one that stores responses must find the one that it has just stored.
   */
  #judgeRefusal(reply: ProbeReply, { response }: ProbeTurn): Verdict {
    const { code, message } = readReportedError(errorBodyOf(reply));
    const isLost = /not[ _]found/i.test(`${code} ${message}`) && response.store !== false;
    const refusal = describeRefusal(reply);
    if (!isLost && !this.#isStored) return inconclusive(`the server keeps none: ${refusal}`);

    const violation = `the stream gave the id ${show(response.id)}, but continuing it got ${refusal}`;
    throw this.#client.session.abort("state-kept", violation, "the previous response is refused");
  }

  async #judgeContext({ items, inputTokens }: ProbeTurn, parent: ProbeTurn): Promise<Verdict> {
    const client = this.#client;
    if (items.some(({ content }) => mentions(content, this.#code))) {
      return conclusive("the model recalled the previous turn");
    }

    const unproven = inconclusive("neither the text nor a token count shows the previous turn");
    const before = parent.inputTokens ?? 0;
    if (inputTokens === undefined || before < PADDING_TOKENS) return unproven;
    if (inputTokens > before)
      return conclusive("the previous turn is in the prompt, by its token count");

    // Some engines do not count cached tokens, so send the same history explicitly as a control.
    const assistantMessage = { type: "message", role: "assistant", content: "OK" };
    const control = await client.ask({
      input: [this.#opening, assistantMessage, RECALL],
      store: false,
    });
    if ((control.inputTokens ?? 0) < inputTokens + PADDING_TOKENS) return unproven;

    const message = `the history has ${control.inputTokens} input tokens, but the chained turn had ${inputTokens}`;
    throw client.session.abort(
      "state-kept",
      message,
      "previous_response_id is accepted and ignored",
    );
  }
}

function isRefusal({ status }: ProbeReply): boolean {
  return [400, 404, 422, 501].includes(status);
}

function mentions(content: unknown, code: string): boolean {
  return listOf(content).some((part) => {
    const { text } = objectOf(part);
    return typeof text === "string" && text.includes(code);
  });
}

/**
 * Picks the fields in which a stored response must equal the streamed one. Encrypted reasoning is
 * left out, because OpenAI returns it only on request.
 */
function comparableFields({ id, status, output }: JsonObject) {
  const items = fitsDepth(output) ? listOf(output) : [];

  return {
    id,
    status,
    output: items.map((item) => ({ ...objectOf(item), encrypted_content: undefined })),
  };
}
