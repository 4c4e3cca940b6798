import type { Item } from "../../../src/protocol/items.ts";
import type { ResponseObject } from "../../../src/protocol/response.ts";

/** Everything that the user has typed into the playground. */
export interface PlaygroundForm {
  model: string;
  instructions: string;
  tools: string;
  message: string;
  /** The tool outputs, by `call_id`. */
  outputs: Record<string, string>;
}

export interface PlaygroundTurn {
  input: Item[];
  response: ResponseObject;
}

const WEATHER = {
  type: "function",
  name: "get_weather",
  description: "Get the weather in a city",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

export const INITIAL_FORM: PlaygroundForm = {
  model: "",
  instructions: "",
  tools: JSON.stringify([WEATHER], null, 2),
  message: "What is the weather in Paris?",
  outputs: {},
};

/** Returns the turns that the next one builds on. A failed turn is left out, and is sent again. */
export function successfulTurns(turns: PlaygroundTurn[]): PlaygroundTurn[] {
  return turns.filter(({ response }) => /^(completed|incomplete)$/.test(response.status));
}

export function openCalls(turns: PlaygroundTurn[]) {
  const output = successfulTurns(turns).at(-1)?.response.output ?? [];
  return output.flatMap((item) => {
    const isCall = item.type === "function_call" || item.type === "custom_tool_call";
    return isCall && item.status === "completed" ? [item] : [];
  });
}

/**
 * Returns the outputs of the pending calls, or the user's message if there are none. The ids are
 * empty, so that the server assigns them.
 */
export function nextInput({ message, outputs }: PlaygroundForm, turns: PlaygroundTurn[]): Item[] {
  const common = { id: "", status: "completed" } as const;
  const answers = openCalls(turns).map(({ type, call_id }): Item => {
    const answer = { ...common, call_id, output: outputs[call_id] ?? "" };
    return type === "function_call"
      ? { type: "function_call_output", ...answer }
      : { type: "custom_tool_call_output", ...answer };
  });
  if (answers.length > 0) return answers;
  return [
    { type: "message", role: "user", content: [{ type: "input_text", text: message }], ...common },
  ];
}

/** Builds the request for the next turn. Throws if the tools are not valid JSON. */
export function nextRequest(form: PlaygroundForm, turns: PlaygroundTurn[]): object {
  const history = successfulTurns(turns);
  const last = history.at(-1)?.response;
  // If the server did not store the last response, send it the whole history.
  const replayed = last?.store
    ? []
    : history.flatMap(({ input, response }) => [...input, ...response.output]);
  const input = [...replayed, ...nextInput(form, turns)];

  return {
    model: form.model,
    instructions: form.instructions || undefined,
    previous_response_id: last?.store ? last.id : undefined,
    input: input.map((item) => (item.id ? item : { ...item, id: undefined, status: undefined })),
    tools: parseTools(form.tools),
    stream: true,
  };
}

function parseTools(text: string): unknown {
  try {
    return text.trim() === "" ? undefined : JSON.parse(text);
  } catch (cause) {
    throw new Error(`The tools are not JSON: ${cause instanceof Error ? cause.message : cause}`);
  }
}
