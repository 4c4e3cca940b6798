import { readComplaint } from "../../backends/failures/complaint.ts";
import { parseJson } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import { fitsDepth } from "../json.ts";
import type { Answer } from "./endpoint.ts";

export const isSuccess = ({ status }: Answer) => status >= 200 && status < 300;

/** An error's body, as JSON if it is that. */
export function errorBodyOf({ text }: Answer): unknown {
  const body = parseJson(text);
  return body !== undefined && fitsDepth(body) ? body : text;
}

export function describeRefusal(answer: Answer): string {
  // Providers quote both ends of the key in this message, so it is not passed on.
  if (answer.status === 401) return "401";
  return `${answer.status} ${quote(readComplaint(errorBodyOf(answer)).message, 200)}`;
}

/** Why no probe can work, if this answer to the first request shows that. */
export function explainObstacle(answer: Answer): string | undefined {
  const { place, status, headers, breach } = answer;

  if (status === 0) return `${place} did not answer: ${breach}. Check that a server runs there.`;
  if (status >= 300 && status < 400) {
    const [location = ""] = String(headers.location ?? "").split("?");
    return `${place} redirects to ${quote(location)}, which is not followed. If you trust it, give that URL.`;
  }
  if (status === 401 || status === 403) {
    return `${place} refused the key, or wants one (${describeRefusal(answer)}). Give it with --api-key or CALLSIGN_API_KEY.`;
  }
  return undefined;
}

export function explainFirstRefusal(answer: Answer, otherProtocol: string): string {
  const isUnknown = [404, 405, 501].includes(answer.status);
  const way = isUnknown
    ? `Check the URL and the model (leave out --model for a list), or try --protocol ${otherProtocol}.`
    : "Mend that, and run the check again.";

  return `${answer.place} answered the simplest request with ${describeRefusal(answer)}. ${way}`;
}
