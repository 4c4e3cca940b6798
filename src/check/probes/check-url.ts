import { messageOf } from "../../protocol/errors.ts";
import { type CheckOutcome, type CheckReport, UncheckableError } from "../report/outcome.ts";
import { probeChat } from "./chat/probe-chat.ts";
import { Endpoint } from "./endpoint.ts";
import { probeGemini } from "./gemini/probe-gemini.ts";
import { missingModelError } from "./list-models.ts";
import { probeMessages } from "./messages/probe-messages.ts";
import type { ProbeOptions } from "./options.ts";
import { parseTarget } from "./parse-target.ts";
import { probeResponses } from "./responses/probe-responses.ts";
import { ProbeSession } from "./session.ts";

const PROBES = { responses: probeResponses, messages: probeMessages, gemini: probeGemini };

/** Probes a live server, and calls `onOutcome` as each probe finishes. */
export async function checkUrl(
  url: string,
  options: ProbeOptions,
  env: NodeJS.ProcessEnv,
  onOutcome: (outcome: CheckOutcome) => void,
): Promise<CheckReport> {
  const target = parseTarget(url, options, env);
  const endpoint = new Endpoint(target);

  try {
    await endpoint.openCredentials();
    if (!options.model) throw await missingModelError(endpoint);

    const session = new ProbeSession(endpoint, options.model, onOutcome);
    if (target.format === "chat") {
      return { outcomes: session.outcomes, configuration: await probeChat(session) };
    }
    await PROBES[target.format](session);
    return { outcomes: session.outcomes };
  } catch (error) {
    throw new UncheckableError(endpoint.redact(messageOf(error)));
  } finally {
    await endpoint.close();
  }
}
