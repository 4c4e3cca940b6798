import { quote } from "../../protocol/errors.ts";
import type { CallWriter } from "../../turn/backend.ts";
import type { Marker } from "../encoding/vocabulary.ts";
import type { Parser } from "../format.ts";
import type { Output } from "../output.ts";
import {
  FUNCTIONS,
  type HeaderEnd,
  type HeaderPart,
  type MessageHeader,
  readHeader,
} from "./header.ts";
import { MARKERS } from "./markers.ts";

/** The recipients of a message that is not a tool call. */
const NON_TOOL_RECIPIENTS = ["", "all", "assistant", "user"];

type MessageBody = { type: "reasoning" | "message" } | { type: "call"; writer: CallWriter };

/**
 * Parses Harmony as it streams. A malformed reply is never an error: the parser keeps its text,
 * counts a repair, and resumes at the next marker. Only a recipient in a header makes a call.
 */
export class HarmonyParser implements Parser {
  readonly #output: Output;
  readonly #functions: Set<string>;
  /** The last part of the header that is being read. `#parts` has all of them. */
  #part: HeaderPart = { type: "role", text: "" };
  #parts = [this.#part];
  /** Whether the current message has had its `<|start|>`. The first message's is in the prompt. */
  #isStarted = true;
  #body: MessageBody | undefined;

  /** With `continuesAnswer`, the prompt ends inside the body of a final message. */
  constructor(output: Output, functions: Set<string>, continuesAnswer = false) {
    this.#output = output;
    this.#functions = functions;
    if (!continuesAnswer) return;
    output.nextItem("final_answer");
    this.#body = { type: "message" };
  }

  text(text: string): void {
    if (this.#body) this.#write(this.#body, text);
    else this.#part.text += text;
  }

  marker({ id }: Marker): void {
    switch (id) {
      case MARKERS.start.id:
        this.#startMessage();
        break;
      case MARKERS.channel.id:
        if (this.#body) this.#endMessage(false);
        this.#startPart("channel");
        break;
      case MARKERS.constrain.id:
        if (this.#body) this.#countMalformed();
        else this.#startPart("contentType");
        break;
      case MARKERS.message.id:
        if (this.#body) this.#countMalformed();
        else this.#openBody();
        break;
      case MARKERS.end.id:
        this.#endMessage(false);
        break;
      case MARKERS.endOfText.id:
        this.#output.stop();
        break;
      default:
        this.#countMalformed();
    }
  }

  end(wasCut: boolean, stopId?: number): void {
    this.#endMessage(wasCut, stopId);
    if (stopId !== MARKERS.call.id) return;
    this.#output.signalledCall = true;
    this.#output.failureReason ??= "ended its reply as a call, but named no function";
  }

  #startMessage(): void {
    const isBetweenMessages = !this.#isStarted && !this.#body && this.#part.type === "role";
    if (isBetweenMessages) {
      this.#keepAsReasoning(this.#part.text);
      this.#part.text = "";
    } else {
      this.#countMalformed();
      this.#endMessage(false);
    }
    this.#isStarted = true;
  }

  #startPart(type: HeaderPart["type"]): void {
    this.#part = { type, text: "" };
    this.#parts.push(this.#part);
  }

  #openBody(): void {
    const channels = this.#parts.filter(({ type }) => type === "channel");
    const isWhole = this.#isStarted && channels.length === 1;
    const header = this.#takeHeader("message");
    if (!header) return;

    if (!isWhole || !header.channel || header.isMalformed) this.#countMalformed();
    this.#keepAsReasoning(`${header.aside}${header.leftover}`);
    this.#body = this.#bodyFor(header);
  }

  #endMessage(wasCut: boolean, stopId?: number): void {
    if (!this.#body) this.#recoverBody(wasCut, stopId);
    // A call that the token limit cut off is left open, so that it ends as incomplete.
    if (!wasCut) this.#closeBody();
    this.#isStarted = false;
  }

  /** Recovers the body of a message that ended without `<|message|>`, from its header's text. */
  #recoverBody(wasCut: boolean, stopId: number | undefined): void {
    const header = this.#takeHeader(stopId === MARKERS.call.id ? "call" : "other");
    if (!header) return;
    const { aside, leftover, recipient } = header;
    this.#keepAsReasoning(aside);

    // If the token limit cut the header off, its last word may be half of a header field.
    const hasBody = wasCut ? !recipient && /\S\s/.test(leftover) : recipient || leftover;
    if (!hasBody) return;

    this.#countMalformed();
    // Text in place of a channel's name is the answer itself, if the reply ends with it.
    if (header.channel === "unknown" && stopId === MARKERS.return.id) header.channel = "final";
    if (wasCut) header.channel ??= "analysis";
    this.#body = this.#bodyFor(header);
    this.#write(this.#body, leftover);
  }

  /** Keeps text from outside any message's body as reasoning, so that it is never the answer. */
  #keepAsReasoning(text: string): void {
    if (text.trim() === "") return;
    this.#countMalformed();
    this.#output.nextItem();
    this.#output.writeReasoning(text);
  }

  #bodyFor({ channel, recipient = "" }: MessageHeader): MessageBody {
    const output = this.#output;
    const name = this.#functionOf(recipient);
    if (name) return { type: "call", writer: output.openCall(name) };

    const isForTool = !NON_TOOL_RECIPIENTS.includes(recipient);
    if (isForTool) output.failureReason = `called ${quote(recipient)}, which it was not offered`;
    // An unknown channel may hold reasoning, which must not be shown as the answer.
    if (isForTool || channel === "analysis" || channel === "unknown") {
      output.nextItem();
      return { type: "reasoning" };
    }
    output.nextItem(channel === "commentary" ? "commentary" : "final_answer");
    return { type: "message" };
  }

  #functionOf(recipient: string): string | undefined {
    if (recipient.startsWith(FUNCTIONS)) return recipient.slice(FUNCTIONS.length);
    if (!this.#functions.has(recipient)) return undefined;
    this.#countMalformed();
    return recipient;
  }

  #write(body: MessageBody, text: string): void {
    if (body.type === "call") body.writer.write(text);
    else if (body.type === "message") this.#output.writeText(text);
    else this.#output.writeReasoning(text);
  }

  #closeBody(): void {
    if (this.#body?.type === "call") this.#body.writer.close();
    this.#body = undefined;
  }

  /**
   * Reads and clears the header. If the model has begun to write another role's message, this stops
   * the reply and returns undefined.
   */
  #takeHeader(end: HeaderEnd): MessageHeader | undefined {
    const header = readHeader(this.#parts, end);
    this.#parts = [];
    this.#startPart("role");
    if (header.isOwn) return header;

    this.#output.repaired("output_overran");
    this.#output.stop();
    return undefined;
  }

  #countMalformed(): void {
    this.#output.repaired("header_malformed");
  }
}
