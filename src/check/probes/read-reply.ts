import { checkFrames } from "../check-sse.ts";
import { API_NAMES, detectFormat, formatOfStream, type ReplyFormat } from "../detect-format.ts";
import { linesOf, readSse, toTextSpan } from "../events/frames.ts";
import { show } from "../report/describe.ts";
import { UncheckableError } from "../report/outcome.ts";
import { explainWrongFormat } from "../traces/explain-format.ts";
import { FrameBudget } from "../traces/limits.ts";
import { readSavedBody } from "../traces/read-body.ts";
import { objectIn } from "../traces/split-responses.ts";
import type { ProbeReply } from "./endpoint.ts";
import { expectFirstSuccess } from "./refusals.ts";
import { BODY_LINE } from "./saved-exchanges.ts";

/** Checks a streamed reply. The findings' lines are those of the file that `--save` writes. */
export function checkStreamedReply({ text, interruption }: ProbeReply, format: ReplyFormat) {
  const frames = new FrameBudget().take(readSse(linesOf(toTextSpan(text, BODY_LINE))));

  return checkFrames(frames, { ending: interruption ? "cut" : "exact", format });
}

/** Ends the whole check unless the reply to its first request is one of the expected API. */
export function expectFormat(reply: ProbeReply, format: "responses" | "messages"): void {
  expectFirstSuccess(reply);
  if (reply.interruption) return;

  const { frames } = readSavedBody(toTextSpan(reply.text), new FrameBudget());
  const events = frames.map(objectIn);
  const found = explainWrongFormat(frames) ? undefined : formatOfStream(events);
  // Both APIs have an `error` event, so a stream with nothing else may be of either.
  const hasOnlyFailed = !detectFormat(events) && (found === "responses" || found === "messages");
  if (found === format || hasOnlyFailed) return;

  throw new UncheckableError(
    `${reply.url} answered ${show(reply.text)}, which is not of the ${API_NAMES[format]} API. ` +
      `Check the URL, or try --protocol ${found ?? "chat"}.`,
  );
}
