import { quote } from "../../../protocol/errors.ts";
import type { CallWriter } from "../../../turn/backend.ts";
import type { Marker } from "../encoding/vocabulary.ts";
import type { Parser } from "../format.ts";
import type { Output } from "../output.ts";
import { type Header, type HeaderParts, readHeader } from "./header.ts";
import { MARKERS } from "./markers.ts";

const FUNCTIONS = "functions.";

type Body = { type: "reasoning" | "message" } | { type: "call"; writer: CallWriter };

/**
 * Reads Harmony as it streams. A malformed reply is never an error: the parser keeps its text,
 * counts a repair, and goes on from the next marker. Only a header makes a call.
 */
export class HarmonyParser implements Parser {
  readonly #output: Output;
  readonly #functions: Set<string>;
  #parts = emptyParts();
  /** The prompt ends inside the first header, after its role. */
  #place: keyof HeaderParts = "role";
  #body: Body | undefined;

  constructor(output: Output, functions: Set<string>) {
    this.#output = output;
    this.#functions = functions;
  }

  text(text: string): void {
    const parts = this.#parts;
    if (this.#body) this.#write(this.#body, text);
    else if (this.#place === "channels") parts.channels.push(`${parts.channels.pop()}${text}`);
    else parts[this.#place] += text;
  }

  marker({ id }: Marker): void {
    switch (id) {
      case MARKERS.start.id:
        this.#startMessage();
        break;
      case MARKERS.channel.id:
        if (this.#body || this.#place === "stray") this.#mend();
        this.#closeBody();
        this.#parts.channels.push("");
        this.#place = "channels";
        break;
      case MARKERS.constrain.id:
        if (this.#body) this.#mend();
        else this.#place = "contentType";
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

  end(wasCut: boolean): void {
    this.#endMessage(wasCut);
  }

  #startMessage(): void {
    if (this.#body || this.#place !== "stray") {
      this.#mend();
      this.#endMessage(false);
    }
    this.#place = "role";
  }

  #openBody(): void {
    const { stray, channels } = this.#parts;
    const header = this.#takeHeader();
    const aside = `${stray}${header.leftover}`;

    if (aside.trim() !== "" || channels.length !== 1 || !header.channel) this.#mend();
    // Text that stands outside of any message is kept, but never taken for the answer.
    if (aside.trim() !== "" && header.isOwn) this.#output.think(aside);
    this.#body = this.#bodyFor(header);
  }

  #endMessage(wasCut: boolean): void {
    if (!this.#body) this.#salvage(wasCut);
    // A call that the limit cut stays open, and so ends as incomplete.
    if (!wasCut) this.#closeBody();
    this.#place = "stray";
  }

  /** A message has ended without its message marker, so its text is still in the header. */
  #salvage(wasCut: boolean): void {
    const { stray } = this.#parts;
    const header = this.#takeHeader();
    const text = `${stray}${header.leftover}`;

    // Of a header that was cut, the last word may be half of anything.
    const isBare = text.trim() === "" && !header.recipient;
    if (isBare || (wasCut && (header.recipient || !/\S\s/.test(text)))) return;

    this.#mend();
    const channel = header.channel ?? (wasCut ? "analysis" : undefined);
    this.#body = this.#bodyFor({ ...header, channel });
    this.#write(this.#body, text);
  }

  #bodyFor({ isOwn, channel, recipient }: Header): Body {
    const output = this.#output;
    if (!isOwn) {
      output.repaired("output_overran");
      output.stop();
    }

    const name = recipient && this.#functionOf(recipient);
    if (name) return { type: "call", writer: output.openCall(name) };

    const isForTool = Boolean(recipient) && !/^(all|assistant|user)$/.test(recipient ?? "");
    if (isForTool) output.fault = `called ${quote(recipient ?? "")}, which it was not offered`;
    if (isForTool || channel === "analysis") {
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

  #takeHeader(): Header {
    const header = readHeader(this.#parts);
    this.#parts = emptyParts();
    return header;
  }

  #mend(): void {
    this.#output.repaired("header_malformed");
  }
}

function emptyParts(): HeaderParts {
  return { stray: "", role: "", channels: [], contentType: "" };
}
