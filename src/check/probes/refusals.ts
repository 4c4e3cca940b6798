import { readReportedError } from "../../backends/failures/reported-error.ts";
import { parseJson } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import { fitsDepth } from "../json.ts";
import { UncheckableError } from "../report/outcome.ts";
import type { ProbeReply } from "./endpoint.ts";

export const isSuccess = ({ status }: ProbeReply) => status >= 200 && status < 300;
export const lacksRoute = ({ status }: ProbeReply) => [404, 405, 501].includes(status);

/** Returns the body of an error as parsed JSON, or as text if it is not JSON. */
export function errorBodyOf({ text }: ProbeReply): unknown {
  const body = parseJson(text);
  return body !== undefined && fitsDepth(body) ? body : text;
}

export function describeRefusal(reply: ProbeReply): string {
  // Providers quote both ends of the key in the message of a 401, so the message is dropped.
  if (reply.status === 401) return "401";
  return `${reply.status} ${quote(readReportedError(errorBodyOf(reply)).message, 200)}`;
}

/**
 * Explains why no probe can work, if the reply to the first request shows that: the server is
 * unreachable, redirects, or rejects the key.
 */
export function explainUnusableServer(reply: ProbeReply): string | undefined {
  const { url, status, headers, interruption } = reply;

  if (status === 0)
    return `${url} did not answer: ${interruption}. Check that a server runs there.`;
  if (status >= 300 && status < 400) {
    const [location = ""] = String(headers.location ?? "").split("?");
    return `${url} redirects to ${quote(location)}, which is not followed. If you trust it, give that URL.`;
  }
  // Gemini answers 400 to a wrong key.
  const isBadKey = status === 400 && reply.text.includes("API_KEY_INVALID");
  if (status === 401 || status === 403 || isBadKey) {
    return `${url} refused the key, or wants one (${describeRefusal(reply)}). Give it with --api-key or CALLSIGN_API_KEY.`;
  }
  return undefined;
}

export function explainFirstRefusal(reply: ProbeReply, otherProtocol: string): string {
  const advice = lacksRoute(reply)
    ? `Check the URL and the model (leave out --model for a list), or try --protocol ${otherProtocol}.`
    : "Mend that, and run the check again.";

  return `${reply.url} answered the simplest request with ${describeRefusal(reply)}. ${advice}`;
}

/** Ends the whole check if its first request did not succeed. A missing route suggests Chat. */
export function expectFirstSuccess(reply: ProbeReply): void {
  const problem = explainUnusableServer(reply);
  if (problem) throw new UncheckableError(problem);
  if (!isSuccess(reply)) throw new UncheckableError(explainFirstRefusal(reply, "chat"));
}
