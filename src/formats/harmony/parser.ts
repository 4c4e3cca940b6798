import { quote } from "../../protocol/errors.ts";
import type { CallWriter } from "../../turn/backend.ts";
import type { Marker } from "../encoding/vocabulary.ts";
import type { Parser } from "../format.ts";
import type { Output } from "../output.ts";
import { FUNCTIONS, type Header, type HeaderEnd, type HeaderPart, readHeader } from "./header.ts";
import { MARKERS } from "./markers.ts";

/** The recipients that are no tool. */
const LISTENERS = ["", "all", "assistant", "user"];

type Body = { type: "reasoning" | "message" } | { type: "call"; writer: CallWriter };

/**
 * Reads Harmony as it streams. A malformed reply is never an error: the parser keeps its text,
 * counts a repair, and goes on from the next marker. Only a header makes a call.
 */
export class HarmonyParser implements Parser {
  readonly #output: Output;
  readonly #functions: Set<string>;
  /** The header in progress, and the last of its parts. */
  #part: HeaderPart = { type: "role", text: "" };
  #parts = [this.#part];
  /** Whether the message in progress has had its start marker. The prompt holds the first. */
  #isStarted = true;
  #body: Body | undefined;

  constructor(output: Output, functions: Set<string>) {
    this.#output = output;
    this.#functions = functions;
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
        if (this.#body) this.#mend();
        else this.#startPart("contentType");
        break;
      case MARKERS.message.id:
        if (this.#body) this.#mend();
        else this.#openBody();
        break;
      case MARKERS.end.id:
        this.#endMessage(false);
        break;
      case MARKERS.endOfText.id:
        this.#output.stop();
        break;
      default:
        this.#mend();
    }
  }

  end(wasCut: boolean, stopId?: number): void {
    this.#endMessage(wasCut, stopId);
    if (stopId !== MARKERS.call.id) return;
    this.#output.owesCall = true;
    this.#output.fault ??= "ended its reply as a call, but named no function";
  }

  #startMessage(): void {
    const isBetweenMessages = !this.#isStarted && !this.#body && this.#part.type === "role";
    if (isBetweenMessages) {
      this.#setAside(this.#part.text);
      this.#part.text = "";
    } else {
      this.#mend();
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

    if (!isWhole || !header.channel || header.isMisspelt) this.#mend();
    this.#setAside(`${header.aside}${header.leftover}`);
    this.#body = this.#bodyFor(header);
  }

  #endMessage(wasCut: boolean, stopId?: number): void {
    if (!this.#body) this.#salvage(wasCut, stopId);
    // A call that the limit cut stays open, and so ends as incomplete.
    if (!wasCut) this.#closeBody();
    this.#isStarted = false;
  }

  /** A message has ended without its message marker, so its text is still in the header. */
  #salvage(wasCut: boolean, stopId: number | undefined): void {
    const header = this.#takeHeader(stopId === MARKERS.call.id ? "call" : "other");
    if (!header) return;
    const { aside, leftover, recipient } = header;
    this.#setAside(aside);

    // Of a header that was cut, the last word may be half of anything.
    const hasBody = wasCut ? !recipient && /\S\s/.test(leftover) : recipient || leftover;
    if (!hasBody) return;

    this.#mend();
    // What stands in place of a channel's name, and ends the reply, is the answer itself.
    if (header.channel === "unknown" && stopId === MARKERS.return.id) header.channel = "final";
    if (wasCut) header.channel ??= "analysis";
    this.#body = this.#bodyFor(header);
    this.#write(this.#body, leftover);
  }

  /** Text that stands outside of any body is kept, but never taken for the answer. */
  #setAside(text: string): void {
    if (text.trim() === "") return;
    this.#mend();
    this.#output.nextItem();
    this.#output.think(text);
  }

  #bodyFor({ channel, recipient = "" }: Header): Body {
    const output = this.#output;
    const name = this.#functionOf(recipient);
    if (name) return { type: "call", writer: output.openCall(name) };

    const isForTool = !LISTENERS.includes(recipient);
    if (isForTool) output.fault = `called ${quote(recipient)}, which it was not offered`;
    // A channel that cannot be read may be a thought, which is not for the user.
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
    this.#mend();
    return recipient;
  }

  #write(body: Body, text: string): void {
    if (body.type === "call") body.writer.write(text);
    else if (body.type === "message") this.#output.say(text);
    else this.#output.think(text);
  }

  #closeBody(): void {
    if (this.#body?.type === "call") this.#body.writer.close();
    this.#body = undefined;
  }

  /** Undefined when the model has begun to speak for another, which ends its reply. */
  #takeHeader(end: HeaderEnd): Header | undefined {
    const header = readHeader(this.#parts, end);
    this.#parts = [];
    this.#startPart("role");
    if (header.isOwn) return header;

    this.#output.repaired("output_overran");
    this.#output.stop();
    return undefined;
  }

  #mend(): void {
    this.#output.repaired("header_malformed");
  }
}
