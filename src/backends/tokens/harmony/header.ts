/** A stretch of what the model wrote between two bodies, named for the marker that it follows. */
export interface HeaderPart {
  type: "role" | "channel" | "contentType";
  text: string;
}

export interface Header {
  /** Whether the model is speaking for itself, and not making up another's message. */
  isOwn: boolean;
  channel?: string;
  recipient?: string;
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

/** Reads a header, however malformed. The recipient may stand before the channel or after it. */
export function readHeader(parts: HeaderPart[]): Header {
  const header: Header = { isOwn: true, aside: "", leftover: "" };

  /** Takes the recipient and the content type off the start of a part, and keeps the rest. */
  function take(part: string): void {
    let rest = part;
    for (;;) {
      const found = RECIPIENT_OR_TYPE.exec(rest);
      if (!found) break;
      header.recipient ||= found[1];
      rest = rest.slice(found[0].length);
    }
    if (rest.trim() !== "") header.leftover += header.leftover ? rest : rest.trimStart();
  }

  for (const { type, text } of parts) {
    if (type === "role") {
      header.isOwn = !OTHER_AUTHORS.some((author) => author.test(text.trim()));
      take(text.replace(/^\s*assistant\b/, ""));
    } else if (type === "channel") {
      const [named = "", channel] = /^\s*(analysis|commentary|final)/.exec(text) ?? [];
      header.channel = channel ?? header.channel;
      header.aside += header.leftover;
      header.leftover = "";
      take(text.slice(named.length));
    } else {
      // A lone word is a content type, even an unknown one.
      take(text.replace(/^\s*[\w/+-]+\s*$/, ""));
    }
  }
  return header;
}
