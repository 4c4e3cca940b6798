import { quote } from "../../../protocol/errors.ts";
import type { CallWriter } from "../../../turn/backend.ts";
import type { UpstreamErrors } from "../../failures/upstream-errors.ts";
import type { FunctionCallPiece } from "./frame.ts";
import { PartialArguments } from "./partial-arguments.ts";

/** Reads the `functionCall` parts of a reply. A call is one part, unless Vertex streams it. */
export class FunctionCallReader {
  count = 0;
  readonly #openCall: (name: string) => CallWriter;
  readonly #errors: UpstreamErrors;
  #open: { writer: CallWriter; args: PartialArguments } | undefined;

  constructor(openCall: (name: string) => CallWriter, errors: UpstreamErrors) {
    this.#openCall = openCall;
    this.#errors = errors;
  }

  add(piece: FunctionCallPiece, thoughtSignature: string | undefined): void {
    const { id, name, args, partialArgs = [], willContinue } = piece;
    if (name) {
      if (this.#open) throw this.#errors.failure("began a call before it had ended the last one.");
      this.#errors.checkLimit("upstream_reply_items", ++this.count);
      this.#open = { writer: this.#openCall(name), args: new PartialArguments(args) };
    } else if (args || (!this.#open && partialArgs.length > 0)) {
      throw this.#errors.failure("sent arguments without the name of a function.");
    }
    if (!this.#open) return;

    const { writer, args: built } = this.#open;
    if (id) writer.native.callId = id;
    if (thoughtSignature) writer.native.opaque = { thoughtSignature };
    for (const each of partialArgs) {
      if (built.add(each)) continue;
      throw this.#errors.failure(`sent an argument that has no place: ${quote(each.jsonPath)}.`);
    }
    // A part without values closes a call. One that ends in the middle of a string does not.
    if (willContinue || (built.hasUnfinishedString && partialArgs.length > 0)) return;

    writer.write(JSON.stringify(built.value));
    writer.close();
    this.#open = undefined;
  }

  /** Ends the reply. A call that is still open was cut, and so is never closed. */
  end(isReportedWhole: boolean): void {
    if (!this.#open) return;
    if (isReportedWhole) throw this.#errors.cutShort("ended its reply in the middle of a call.");
    this.#open.writer.write(JSON.stringify(this.#open.args.value));
  }
}
