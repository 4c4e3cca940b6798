/** How the JSON-RPC messages of a transport are delimited. */
export interface Framing {
  /** What ends a message. Without it, the whole stream is one message. */
  separator?: "\n" | "\n\n";
  jsonIn(frame: string): string;
  frameOf(json: string): string;
}

const asItIs = (text: string) => text;

export const WHOLE_BODY: Framing = { jsonIn: asItIs, frameOf: asItIs };

export const LINES: Framing = { separator: "\n", jsonIn: asItIs, frameOf: (json) => `${json}\n` };

export const EVENTS: Framing = {
  separator: "\n\n",
  jsonIn: (frame) => frame.replace(/(?<![^\n])(?:data:|[^\n]+)/g, ""),
  frameOf: (json) => `data: ${json}\n\n`,
};

export interface FramePiece {
  text: string;
  endsFrame: boolean;
}

/** Decodes a stream, and cuts it wherever a message ends. It holds nothing back. */
export async function* framePieces(
  source: AsyncIterable<Uint8Array>,
  { separator }: Framing,
): AsyncGenerator<FramePiece> {
  const decoder = new TextDecoder();
  let endedInReturn = false;
  /** The last character of the open frame, which may be the first half of a separator. */
  let last = "";

  for await (const chunk of source) {
    let text = decoder.decode(chunk, { stream: true });
    if (separator === "\n\n") {
      // A line of an event stream may end in CR, LF or both.
      const rest: string = endedInReturn ? text.replace(/^\n/, "") : text;
      endedInReturn = text.endsWith("\r");
      text = rest.replace(/\r\n?/g, "\n");
    }

    while (text !== "") {
      const at = separator ? (last + text).indexOf(separator) : -1;
      const endsFrame = separator !== undefined && at !== -1;
      const end = endsFrame ? at + separator.length - last.length : text.length;
      yield { text: text.slice(0, end), endsFrame };
      last = !endsFrame && text.endsWith("\n") ? "\n" : "";
      text = text.slice(end);
    }
  }
  if (!separator) yield { text: decoder.decode(), endsFrame: true };
}
