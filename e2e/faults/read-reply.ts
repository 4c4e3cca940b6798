import { checkSse } from "../../src/check/check-sse.ts";

export const hasEnded = ({ status }) => status !== "queued" && status !== "in_progress";

const endOfLastEvent = (text) => (text.includes("\n\n") ? text.lastIndexOf("\n\n") + 2 : 0);

/** The events that arrived whole. A stream that was cut may lack its end, and nothing else. */
export function readStream({ text, isCut }, ledger) {
  const whole = isCut ? text.slice(0, endOfLastEvent(text)) : text;
  const { events, findings } = checkSse(whole);
  const broken = findings.filter(({ event }) => !isCut || event < events.length);

  ledger.count("streams checked");
  if (broken.length > 0) ledger.violated("stream", "the checker objects", { broken, text });
  return events;
}

/** What a reply tells its client: an `error`, or the latest `response` and a stream's `events`. */
export function readReply(reply, isStream, ledger) {
  if (isStream && reply.status === 200) {
    const events = readStream(reply, ledger);
    return { events, response: events.findLast((event) => event.response)?.response };
  }
  if (reply.isCut) return {};

  const body = JSON.parse(reply.text);
  return reply.status === 200 ? { response: body } : { error: body.error };
}
