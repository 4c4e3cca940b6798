import { fieldRules } from "../profile.ts";
import type { ProtocolDefinition } from "../protocol-definition.ts";
import { BOOKKEEPING_FIELDS } from "./quirks.ts";

/** Chat Completions, which nearly every engine and provider speaks. */
export const chat: ProtocolDefinition = {
  profile: { fields: fieldRules("omit", ...BOOKKEEPING_FIELDS) },

  async connect(upstream, limits, observe) {
    const { chatConnector } = await import("./chat-backend.ts");
    return chatConnector(upstream, limits, observe);
  },
};
