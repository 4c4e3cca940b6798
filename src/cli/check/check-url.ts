import { type Outcome, Uncheckable } from "../../check/outcome.ts";
import { messageOf } from "../../protocol/errors.ts";
import { probeChat } from "./chat/probe-chat.ts";
import { Endpoint } from "./live/endpoint.ts";
import { askForModel } from "./live/list-models.ts";
import { parseTarget } from "./live/parse-target.ts";
import { Session } from "./live/session.ts";
import type { Options } from "./options.ts";
import type { Report } from "./report.ts";
import { probeResponses } from "./responses/probe-responses.ts";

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
