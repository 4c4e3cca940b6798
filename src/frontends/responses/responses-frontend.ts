import type { Dialect } from "../../protocol/dialects.ts";
import type { Frontend, FrontendDependencies } from "../frontend.ts";
import { OPENAI_CONVENTIONS } from "../http/openai.ts";
import { BackgroundRuns } from "./background/background-runs.ts";
import { addContextRoutes } from "./context-routes.ts";
import { addConversationRoutes } from "./conversation-routes.ts";
import { addResponseRoutes } from "./response-routes.ts";
import { addSocketRoute } from "./socket/socket-route.ts";

export interface ResponsesSettings {
  dialect: Dialect;
  socketLifetimeMs: number;
  /** How often a process renews its background runs' heartbeats, and looks for expired ones. */
  heartbeatMs?: number;
}

/** What the routes of this front end work with. Each takes the part that it needs. */
export interface ResponsesDependencies extends FrontendDependencies, ResponsesSettings {
  background: BackgroundRuns;
}

/**
 * OpenAI's Responses and Conversations APIs: over HTTP, over a WebSocket, and in the background.
 */
export function responsesFrontend(
  shared: FrontendDependencies,
  settings: ResponsesSettings,
): Frontend {
  const background = new BackgroundRuns(shared, settings.heartbeatMs);
  const dependencies = { ...shared, ...settings, background };

  return {
    ...OPENAI_CONVENTIONS,
    start: () => background.start(),
    stop: () => background.stop(),
    addRoutes(api) {
      addContextRoutes(api, dependencies);
      addResponseRoutes(api, dependencies);
      addSocketRoute(api, dependencies);
      addConversationRoutes(api, dependencies);
    },
  };
}
