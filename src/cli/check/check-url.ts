import { type Outcome, Uncheckable } from "../../check/outcome.ts";
import { probeChat } from "../../check/probes/chat/probe-chat.ts";
import { Endpoint } from "../../check/probes/endpoint.ts";
import { askForModel } from "../../check/probes/list-models.ts";
import { parseTarget } from "../../check/probes/parse-target.ts";
import { probeResponses } from "../../check/probes/responses/probe-responses.ts";
import { Session } from "../../check/probes/session.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Options } from "./options.ts";
import type { Report } from "./report.ts";

export async function checkUrl(
  url: string,
  options: Options,
  env: NodeJS.ProcessEnv,
  onOutcome: (outcome: Outcome) => void,
): Promise<Report> {
  const target = parseTarget(url, options, env);
  const endpoint = new Endpoint(target);

  try {
    if (!options.model) throw await askForModel(endpoint);

    const session = new Session(endpoint, options.model, onOutcome);
    if (target.upstream.protocol === "chat") {
      return { outcomes: session.outcomes, configuration: await probeChat(session) };
    }
    await probeResponses(session);
    return { outcomes: session.outcomes };
  } catch (error) {
    throw new Uncheckable(endpoint.hide(messageOf(error)));
  } finally {
    await endpoint.close();
  }
}
