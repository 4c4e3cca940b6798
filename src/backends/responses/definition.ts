import type { ProtocolDefinition } from "../protocol-definition.ts";
import { classifyError } from "./errors.ts";

/** The Responses API itself, as OpenAI, Azure, xAI and some engines serve it. */
export const responses: ProtocolDefinition = {
  // This API has no documented way to continue a message.
  profile: { prefill: "ask" },
  acceptsFiles: true,
  classifyError,

  async connect(upstream, limits, observe) {
    const { responsesConnector } = await import("./responses-backend.ts");
    return responsesConnector(upstream, limits, observe);
  },
};
