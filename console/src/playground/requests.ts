import type { Item } from "../../../src/protocol/items.ts";
import type { ResponseObject } from "../../../src/protocol/response.ts";

/** All that the user has typed. */
export interface Form {
  model: string;
  instructions: string;
  tools: string;
  message: string;
  /** By `call_id`. */
  outputs: Record<string, string>;
}

export interface PlayedTurn {
  input: Item[];
  response: ResponseObject;
}

const WEATHER = {
  type: "function",
  name: "get_weather",
  description: "Get the weather in a city",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

export const FIRST_FORM: Form = {
  model: "",
  instructions: "",
  tools: JSON.stringify([WEATHER], null, 2),
  message: "What is the weather in Paris?",
  outputs: {},
};

/** The turns that the next one builds on. A failed one is sent again instead. */
export function goodTurns(turns: PlayedTurn[]): PlayedTurn[] {
  return turns.filter(({ response }) => /^(completed|incomplete)$/.test(response.status));
}

export function openCalls(turns: PlayedTurn[]) {
  const output = goodTurns(turns).at(-1)?.response.output ?? [];
  return output.flatMap((item) => {
    const isCall = item.type === "function_call" || item.type === "custom_tool_call";
    return isCall && item.status === "completed" ? [item] : [];
  });
}

/** The outputs that are owed, or else the user's message. An empty id lets the server mint one. */
export function nextInput({ message, outputs }: Form, turns: PlayedTurn[]): Item[] {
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

/** Throws if the tools are not JSON. */
export function nextRequest(form: Form, turns: PlayedTurn[]): object {
  const history = goodTurns(turns);
  const last = history.at(-1)?.response;
  // A server that stores nothing is sent the whole history.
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
