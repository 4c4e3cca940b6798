import type { JsonObject } from "../../base/json.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { Profile } from "../profile.ts";

/** The request fields that make an engine continue the last message instead of answering it. */
export function prefillFields({ request }: ModelCall, { prefill }: Profile): JsonObject {
  return request.prefill && prefill === "continue_final_message"
    ? { continue_final_message: true, add_generation_prompt: false }
    : {};
}
