import { chatFrontend } from "./chat/chat-frontend.ts";
import { type FilesSettings, filesFrontend } from "./files/files-frontend.ts";
import type { Frontend, FrontendDependencies } from "./frontend.ts";
import { messagesFrontend } from "./messages/messages-frontend.ts";
import { modelsFrontend } from "./models/model-routes.ts";
import { relayFrontend } from "./relay/relay-routes.ts";
import type { ResponsesSettings } from "./responses/responses-frontend.ts";
import { responsesFrontend } from "./responses/responses-frontend.ts";
import { vectorStoresFrontend } from "./vector-stores/vector-stores-frontend.ts";

/** The settings of all front ends together. */
export type FrontendSettings = ResponsesSettings & FilesSettings;

/** Creates a front end for each API that the server speaks. */
export function createFrontends(
  dependencies: FrontendDependencies,
  settings: FrontendSettings,
): Frontend[] {
  return [
    responsesFrontend(dependencies, settings),
    messagesFrontend(dependencies),
    chatFrontend(dependencies),
    filesFrontend(dependencies, settings),
    vectorStoresFrontend(dependencies),
    modelsFrontend(dependencies),
    relayFrontend(dependencies),
  ];
}
