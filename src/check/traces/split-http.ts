import { linesOf, type TextSpan } from "../events/frames.ts";

/** curl prints no line feed after a JSON body, so the next status line may start in mid-line. */
const STATUS_LINE = /(?<=^\ufeff?|[}\]])HTTP\/\d(?:\.\d)? (\d{3})(?: [^"]{0,80})?$/;
const HEADER_LINE = /^(?!data:|event:)[\w!#$%&'*+.^`|~-]+:/;

interface HttpReply {
  /** Absent for a body that was saved without its head. */
  status?: number;
  body: TextSpan;
}

/** Splits the output of `curl -i` into replies. A file without a status line is one body. */
export function* splitHttp(span: TextSpan): Generator<HttpReply> {
  const { text } = span;
  let reply: { status?: number; start: number; firstLine: number } = {
    start: 0,
    firstLine: span.firstLine,
  };
  let isInHead = false;
  let offset = 0;

  const endAt = (end: number): HttpReply => ({
    status: reply.status,
    body: { text: text.slice(reply.start, end), firstLine: reply.firstLine },
  });

  for (const line of linesOf(span)) {
    const status = STATUS_LINE.exec(line.text);
    const next = { start: offset + line.text.length + 1, firstLine: line.number + 1 };

    if (status) {
      yield endAt(offset + status.index);
      reply = { status: Number(status[1]), ...next };
      isInHead = true;
    } else if (isInHead && HEADER_LINE.test(line.text)) {
      reply = { ...reply, ...next };
    } else {
      isInHead = false;
    }
    offset = next.start;
  }
  yield endAt(text.length);
}
