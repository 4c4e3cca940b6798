import type { Profile } from "../../../backends/profile.ts";
import { type JsonObject, parseJsonObject } from "../../../base/json.ts";
import { checkCompletion } from "../../chat/check-chunks.ts";
import { toTextSpan } from "../../events/frames.ts";
import { objectOf } from "../../json.ts";
import { collectFindings, toFinding } from "../../report/finding.ts";
import { isFault, type ReportedFinding } from "../../report/outcome.ts";
import type { Rule } from "../../rules/catalogue.ts";
import { isSse } from "../../traces/read-body.ts";
import type { ProbeReply } from "../endpoint.ts";
import { checkStreamedReply } from "../read-reply.ts";
import type { ProbeSession } from "../session.ts";

const STILL_READABLE =
  "Callsign can read this reply in spite of its faults. A client that calls the engine may not.";

/**
 * Holds the Chat replies that the router can read to the rules. Each rule is reported for the first
 * reply that breaks it, because the probes send dozens of requests that are much alike.
 */
export class ReplyChecker {
  readonly #session: ProbeSession;
  readonly #reported = new Set<Rule>();

  constructor(session: ProbeSession) {
    this.#session = session;
  }

  check(request: JsonObject, reply: ProbeReply, profile: Profile): void {
    for (const finding of findingsOf(request, reply)) {
      // Arguments that repeat are reported as a setting, and a needed setting is no fault.
      const isMended = finding.rule === "chat-call-arguments" && profile.cumulative_arguments;
      if (isMended || this.#reported.has(finding.rule)) continue;

      this.#reported.add(finding.rule);
      this.#session.add(finding);
      if (isFault(finding)) this.#session.note(STILL_READABLE);
    }
  }
}

function findingsOf(request: JsonObject, reply: ProbeReply): ReportedFinding[] {
  if (!isSse(toTextSpan(reply.text))) {
    const completion = parseJsonObject(reply.text) ?? {};
    const findings = collectFindings((report) => checkCompletion(completion, report));
    return findings.map((finding) => ({ ...finding, event: undefined }));
  }

  const { events, findings } = checkStreamedReply(reply, "chat");
  const wantsUsage = objectOf(request.stream_options).include_usage && !reply.interruption;

  return wantsUsage && !events.some((event) => objectOf(event).usage)
    ? [...findings, toFinding("usage-sent", events.length, "no chunk has usage")]
    : findings;
}
