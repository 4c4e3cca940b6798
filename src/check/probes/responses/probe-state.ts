import { randomInt } from "node:crypto";
import { readComplaint } from "../../../backends/failures/complaint.ts";
import { parseJsonObject } from "../../../base/json.ts";
import { mintId } from "../../../protocol/ids.ts";
import { isHarmless } from "../../check-output.ts";
import { findDifference, show } from "../../describe.ts";
import { fitsDepth, type JsonObject, listOf, objectOf } from "../../json.ts";
import type { Answer } from "../endpoint.ts";
import { BALLAST, BALLAST_TOKENS, user } from "../prompts.ts";
import { describeRefusal, errorBodyOf, isSuccess } from "../refusals.ts";
import { notShown, shown, type Verdict } from "../session.ts";
import { pathOf, type ResponsesClient, type Turn } from "./responses-client.ts";

const RECALL = user("What was the code? Say only the code.");

/** Stores one turn, reads it back, and continues from it. */
export class StateProbes {
  /** Whether the server took a `previous_response_id`, and was not caught ignoring it. */
  takesChains = false;

  readonly #client: ResponsesClient;
  readonly #code = String(randomInt(1e8, 1e9));
  readonly #opening = user(`${BALLAST} The code is ${this.#code}. Say only OK.`);
  #parent: Turn | undefined;
  #isStored = false;

  constructor(client: ResponsesClient) {
    this.#client = client;
  }

  async probeStored(): Promise<Verdict> {
    const { session } = this.#client;
    this.#parent = await this.#client.ask({ input: [this.#opening] });

    const { response } = this.#parent;
    const path = pathOf(response.id);
    if (!path) return notShown("the response has no id to ask for");

    const answer = await session.send({ method: "GET", path });
    session.expectAnswer(answer);
    if (!isSuccess(answer)) return notShown(`the server gives none back (${answer.status})`);

    this.#isStored = true;
    const [streamed, stored] = [response, parseJsonObject(answer.text) ?? {}].map(essenceOf);
    const difference = findDifference("response", streamed, stored, isHarmless);
    if (!difference) return shown("it equals the streamed one");

    const { path: field, before, after } = difference;
    const message = `${field} was ${before} in the stream, but is ${after} when stored`;
    throw session.halt("stored-matches", message, "it differs from the streamed one");
  }

  async probeChain(): Promise<Verdict> {
    const client = this.#client;
    const parent = this.#parent;
    if (!parent) return notShown("there is no turn to continue");

    const answer = await this.#continue(parent.response.id);
    if (isRefusal(answer)) return this.#judgeRefusal(answer, parent);

    const verdict = await this.#judgeContext(client.read(answer), parent);

    const unknownId = mintId("resp");
    const stray = await this.#continue(unknownId);
    // A server may just as well refuse inside a stream.
    if (isSuccess(stray) && /"response\.(completed|incomplete)"/.test(stray.text)) {
      client.read(stray);
      const message = `expected a refusal of the made-up id ${show(unknownId)}, got ${stray.status}`;
      throw client.session.halt("state-kept", message, "an unknown id is accepted");
    }

    this.takesChains = true;
    return verdict;
  }

  #continue(id: unknown): Promise<Answer> {
    return this.#client.post({ previous_response_id: id, input: [RECALL], store: false });
  }

  /** A server without state may say so. One that has state must find what it has just stored. */
  #judgeRefusal(answer: Answer, { response }: Turn): Verdict {
    const { code, message } = readComplaint(errorBodyOf(answer));
    const isLost = /not[ _]found/i.test(`${code} ${message}`) && response.store !== false;
    const refusal = describeRefusal(answer);
    if (!isLost && !this.#isStored) return notShown(`the server keeps none: ${refusal}`);

    const fault = `the stream gave the id ${show(response.id)}, but continuing it got ${refusal}`;
    throw this.#client.session.halt("state-kept", fault, "the previous response is refused");
  }

  async #judgeContext({ items, inputTokens }: Turn, parent: Turn): Promise<Verdict> {
    const client = this.#client;
    if (items.some(({ content }) => mentions(content, this.#code))) {
      return shown("the model recalled the previous turn");
    }

    const untold = notShown("neither the text nor a token count shows the previous turn");
    const before = parent.inputTokens ?? 0;
    if (inputTokens === undefined || before < BALLAST_TOKENS) return untold;
    if (inputTokens > before)
      return shown("the previous turn is in the prompt, by its token count");

    // Some engines leave cached tokens out, so the same history is sent by hand to compare.
    const said = { type: "message", role: "assistant", content: "OK" };
    const control = await client.ask({ input: [this.#opening, said, RECALL], store: false });
    if ((control.inputTokens ?? 0) < inputTokens + BALLAST_TOKENS) return untold;

    const message = `the history has ${control.inputTokens} input tokens, but the chained turn had ${inputTokens}`;
    throw client.session.halt(
      "state-kept",
      message,
      "previous_response_id is accepted and ignored",
    );
  }
}

function isRefusal({ status }: Answer): boolean {
  return [400, 404, 422, 501].includes(status);
}

function mentions(content: unknown, code: string): boolean {
  return listOf(content).some((part) => {
    const { text } = objectOf(part);
    return typeof text === "string" && text.includes(code);
  });
}

/** Encrypted reasoning is left out, because OpenAI gives it back only when it is asked for. */
function essenceOf({ id, status, output }: JsonObject) {
  const items = fitsDepth(output) ? listOf(output) : [];

  return {
    id,
    status,
    output: items.map((item) => ({ ...objectOf(item), encrypted_content: undefined })),
  };
}
