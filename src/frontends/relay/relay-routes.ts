import type { Frontend } from "../frontend.ts";
import { OPENAI_CONVENTIONS } from "../http/openai.ts";
import { withRequestContext } from "../http/request-context.ts";
import { checkRelayed, type RelayDependencies, relay } from "./relay.ts";

const PATHS = ["completions", "embeddings"];

/** The routes of OpenAI's that are only ever relayed, so that clients need only one base URL. */
export function relayFrontend(dependencies: RelayDependencies): Frontend {
  return {
    ...OPENAI_CONVENTIONS,
    addRoutes(api) {
      for (const path of PATHS) {
        api.post(`/${path}`, { config: { quiet: true } }, (request, reply) => {
          const { body } = request;
          checkRelayed(body);
          return withRequestContext(request, reply, (context) =>
            relay(path, body, { context, reply }, dependencies),
          );
        });
      }
    },
  };
}
