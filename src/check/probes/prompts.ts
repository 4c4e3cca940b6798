export const TOOL_NAME = "get_weather";

export const TOOL = {
  type: "function" as const,
  name: TOOL_NAME,
  description: "Gives the current weather in one city.",
  parameters: {
    type: "object",
    properties: { city: { type: "string" } },
    required: ["city"],
    additionalProperties: false,
  },
};

export const TOOLS = [TOOL];

export const GREETING = "Say hello in a few words.";
export const ONE_CITY = `What is the weather in Paris? Call ${TOOL_NAME}.`;
export const TWO_CITIES = `What is the weather in Paris & Tokyo? Call ${TOOL_NAME} for both at once.`;

/** A token limit that leaves room for some reasoning, but stops a model that would never finish. */
export const AMPLE_TOKENS = 2048;

/**
 * Filler text that visibly raises a prompt's token count. It shows whether input reached the model,
 * whatever the model answers.
 */
export const PADDING = `Hourly readings: ${Array.from({ length: 150 }, (_, hour) => 10 + ((hour * 7) % 19)).join(" ")}.`;

/** A lower bound on the tokens in `PADDING`: no tokenizer fits its 150 numbers into fewer. */
export const PADDING_TOKENS = 100;

export const user = (content: string) => ({ type: "message", role: "user", content });

export function callOf(call_id: string, city: string) {
  return { type: "function_call", call_id, name: TOOL_NAME, arguments: JSON.stringify({ city }) };
}

export function outputOf(call_id: unknown, output = "Sunny.") {
  return { type: "function_call_output", call_id, output };
}
