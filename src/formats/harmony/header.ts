/** A stretch of what the model wrote between two bodies, named for the marker that it follows. */
export interface HeaderPart {
  type: "role" | "channel" | "contentType";
  text: string;
}

export const FUNCTIONS = "functions.";

const CHANNELS = ["analysis", "commentary", "final"] as const;

type Channel = (typeof CHANNELS)[number] | "unknown";

/** What has ended a header: its message marker, the stop token of a call, or anything else. */
export type HeaderEnd = "message" | "call" | "other";

export interface Header {
  /** Whether the model is speaking for itself, and not making up another's message. */
  isOwn: boolean;
  channel?: Channel;
  recipient?: string;
  /** Whether a channel or a recipient had to be guessed at. */
  isMisspelt: boolean;
  /** Text that has no place in a header, and stands before its last channel. */
  aside: string;
  /** The rest of such text. Without a message marker, it is the body. */
  leftover: string;
}

const OTHER_AUTHORS = [
  /^(user|system|developer|tool|functions\.[\w.-]+)( to=\S+)?$/,
  /^(?!assistant )[\w.-]+ to=assistant$/,
];

const RECIPIENT_OR_TYPE = /^\s*(?:to=([\w.-]*)|(?:json|code)(?=\s*($|[{[]|to=)))/i;

/** A function wherever it follows `to=`, and without that as all of a part or its second word. */
const STRAY_FUNCTION =
  /\bto ?= ?(functions\.[\w.-]+)|^\s*(functions\.[\w.-]+)(?=(?:\s+(?:json|code))?\s*$)/;

/** What stands where a channel's name belongs, if nothing but a recipient follows it. */
const CHANNEL_WORD = /^\s*[^\s=]+(?=\s+to ?=|\s+functions\.|\s*$)/;

/** Reads a header, however malformed. The recipient may stand before the channel or after it. */
export function readHeader(parts: HeaderPart[], end: HeaderEnd): Header {
  const header: Header = { isOwn: true, isMisspelt: false, aside: "", leftover: "" };
  // Otherwise the body is in the last part too, and what it says of functions is only talk.
  const isAllHeader = end !== "other";

  function address(recipient: string | undefined): void {
    const isBetter = recipient?.startsWith(FUNCTIONS) && !header.recipient?.startsWith(FUNCTIONS);
    if (isBetter || !header.recipient) header.recipient = recipient;
  }

  /** Takes the recipient and the content type off the start of a text, and returns the rest. */
  function strip(text: string): string {
    let rest = text;
    for (;;) {
      const found = RECIPIENT_OR_TYPE.exec(rest);
      if (!found) return rest;
      address(found[1]);
      rest = rest.slice(found[0].length);
    }
  }

  function keep(text: string): void {
    if (text.trim() !== "") header.leftover += header.leftover ? text : text.trimStart();
  }

  function take(text: string): void {
    const rest = strip(text);
    const stray = isAllHeader && STRAY_FUNCTION.exec(rest);
    if (!stray) {
      keep(rest);
      return;
    }
    header.isMisspelt = true;
    address(stray[1] ?? stray[2]);
    header.aside += header.leftover + rest.slice(0, stray.index).trim();
    header.leftover = "";
    keep(strip(rest.slice(stray.index + stray[0].length)));
  }

  /** Returns what follows the channel's name. */
  function takeChannel(text: string): string {
    const start = text.trimStart();
    if (start === "") return "";

    const exact = CHANNELS.find((name) => start.startsWith(name));
    const guess = CHANNELS.find((name) => start.slice(0, 4).toLowerCase() === name.slice(0, 4));
    header.channel = guess ?? header.channel ?? "unknown";

    const word = (isAllHeader && CHANNEL_WORD.exec(start)?.[0]) || exact;
    header.isMisspelt ||= !exact || word !== exact;
    return word ? start.slice(word.length) : text;
  }

  for (const [at, { type, text }] of parts.entries()) {
    let rest = text;
    if (type === "role") {
      header.isOwn = !OTHER_AUTHORS.some((author) => author.test(text.trim()));
      rest = text.replace(/^\s*assistant\b/, "");
    } else if (type === "channel") {
      header.aside += header.leftover;
      header.leftover = "";
      rest = takeChannel(text);
    }

    // A lone word may be a content type, even an unknown one, unless it is all the body there is.
    const isLoneWord = /^\s*[\w/+-]+\s*$/.test(rest);
    if (isLoneWord && !isAllHeader && !header.recipient && at === parts.length - 1) keep(rest);
    else if (!isLoneWord || type !== "contentType") take(rest);
  }
  return header;
}
