/** What the model wrote between two bodies, by the marker that each part follows. */
export interface HeaderParts {
  /** Text between the end of a message and the start of the next. */
  stray: string;
  role: string;
  channels: string[];
  contentType: string;
}

export interface Header {
  /** Whether the model is speaking for itself, and not making up another's message. */
  isOwn: boolean;
  channel?: string;
  recipient?: string;
  /** Whatever has no place in a header. Without a message marker, it is the body. */
  leftover: string;
}

const OTHER_AUTHOR = /^\s*(user|system|developer|functions\.[\w.-]+)( to=\S+)?\s*$/;

/** Reads a header, however malformed. The recipient may stand before the channel or after it. */
export function readHeader({ role, channels, contentType }: HeaderParts): Header {
  const header: Header = { isOwn: !OTHER_AUTHOR.test(role), leftover: "" };

  /** Takes the recipient and the content type off the start of a part, and keeps the rest. */
  function take(part: string): void {
    let rest = part;
    for (;;) {
      const found = /^\s*(?:to=([\w.-]*)|(?:json|code)(?=\s*($|[{[]|to=)))/i.exec(rest);
      if (!found) break;
      header.recipient ||= found[1];
      rest = rest.slice(found[0].length);
    }
    if (rest.trim() !== "") header.leftover += header.leftover ? rest : rest.trimStart();
  }

  take(role.replace(/^\s*assistant\b/, ""));
  for (const part of channels) {
    const [named = "", channel] = /^\s*(analysis|commentary|final)/.exec(part) ?? [];
    header.channel ??= channel;
    take(part.slice(named.length));
  }
  take(contentType.replace(/^\s*(?!to=)\w+/, ""));
  return header;
}
