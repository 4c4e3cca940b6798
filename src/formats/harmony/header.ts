/** A part of a message's header. Its type tells which marker came before it. */
export interface HeaderPart {
  type: "role" | "channel" | "contentType";
  text: string;
}

export const FUNCTIONS = "functions.";

const CHANNELS = ["analysis", "commentary", "final"] as const;

type Channel = (typeof CHANNELS)[number] | "unknown";

/** What ended a header: the `<|message|>` marker, the `<|call|>` stop token, or anything else. */
export type HeaderEnd = "message" | "call" | "other";

export interface MessageHeader {
  /** False if the model has begun to write a message of the user, the system or a tool. */
  isOwn: boolean;
  channel?: Channel;
  recipient?: string;
  /** Whether the channel or the recipient was malformed and had to be guessed. */
  isMalformed: boolean;
  /** Stray text that came before the header's last channel. */
  aside: string;
  /** All other stray text. If the `<|message|>` marker is missing, this is the message's body. */
  leftover: string;
}

const OTHER_AUTHORS = [
  /^(user|system|developer|tool|functions\.[\w.-]+)( to=\S+)?$/,
  /^(?!assistant )[\w.-]+ to=assistant$/,
];

const RECIPIENT_OR_TYPE = /^\s*(?:to=([\w.-]*)|(?:json|code)(?=\s*($|[{[]|to=)))/i;

/**
 * Matches a function's name in the wrong place: anywhere after `to=`, or without `to=` as a whole
 * part or as the word after the channel.
 */
const STRAY_FUNCTION =
  /\bto ?= ?(functions\.[\w.-]+)|^\s*(functions\.[\w.-]+)(?=(?:\s+(?:json|code))?\s*$)/;

/** Matches the word in a channel name's position, if nothing but a recipient follows it. */
const CHANNEL_WORD = /^\s*[^\s=]+(?=\s+to ?=|\s+functions\.|\s*$)/;

/** Reads a header, however malformed. The recipient may stand before the channel or after it. */
export function readHeader(parts: HeaderPart[], end: HeaderEnd): MessageHeader {
  const header: MessageHeader = { isOwn: true, isMalformed: false, aside: "", leftover: "" };
  // After any other ending the last part includes the body, where a function's name is only text.
  const isAllHeader = end !== "other";

  function setRecipient(recipient: string | undefined): void {
    const isBetter = recipient?.startsWith(FUNCTIONS) && !header.recipient?.startsWith(FUNCTIONS);
    if (isBetter || !header.recipient) header.recipient = recipient;
  }

  /** Takes the recipient and the content type off the start of a text, and returns the rest. */
  function strip(text: string): string {
    let rest = text;
    for (;;) {
      const found = RECIPIENT_OR_TYPE.exec(rest);
      if (!found) return rest;
      setRecipient(found[1]);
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
    header.isMalformed = true;
    setRecipient(stray[1] ?? stray[2]);
    header.aside += header.leftover + rest.slice(0, stray.index).trim();
    header.leftover = "";
    keep(strip(rest.slice(stray.index + stray[0].length)));
  }

  /** Sets the header's channel, and returns the text after the channel's name. */
  function takeChannel(text: string): string {
    const start = text.trimStart();
    if (start === "") return "";

    const exact = CHANNELS.find((name) => start.startsWith(name));
    const guess = CHANNELS.find((name) => start.slice(0, 4).toLowerCase() === name.slice(0, 4));
    header.channel = guess ?? header.channel ?? "unknown";

    const word = (isAllHeader && CHANNEL_WORD.exec(start)?.[0]) || exact;
    header.isMalformed ||= !exact || word !== exact;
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

    // A single word may be a content type, even an unknown one, unless it is the whole body.
    const isLoneWord = /^\s*[\w/+-]+\s*$/.test(rest);
    if (isLoneWord && !isAllHeader && !header.recipient && at === parts.length - 1) keep(rest);
    else if (!isLoneWord || type !== "contentType") take(rest);
  }
  return header;
}
