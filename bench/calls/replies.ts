/** Reads replies without Callsign's code, so that a fault in that code cannot hide itself. */
import { createParser } from "eventsource-parser";

export interface Call {
  name: string;
  arguments: string;
}

export interface Reply {
  calls: Call[];
  text: string;
  reasoning: string;
  /** Set if the client was told that the reply failed or was cut. */
  failure?: string;
  inputTokens: number;
  outputTokens: number;
}

export interface HttpReply {
  status: number;
  body: string;
}

const EMPTY = { calls: [], text: "", reasoning: "", inputTokens: 0, outputTokens: 0 };

export function readChatReply({ status, body }: HttpReply): Reply {
  if (status !== 200) return { ...EMPTY, failure: `HTTP ${status}` };

  const reply: Reply = { ...EMPTY };
  const calls = new Map<number, Call>();

  for (const { choices, usage, error } of framesOf(body)) {
    const [choice] = choices ?? [];
    const delta = choice?.delta ?? choice?.message ?? {};
    reply.text += delta.content ?? "";
    reply.reasoning += delta.reasoning_content ?? delta.reasoning ?? "";

    for (const [position, fragment] of (delta.tool_calls ?? []).entries()) {
      const index = fragment.index ?? position;
      const call = calls.get(index);
      calls.set(index, {
        name: call?.name || (fragment.function?.name ?? ""),
        arguments: (call?.arguments ?? "") + (fragment.function?.arguments ?? ""),
      });
    }
    if (error) reply.failure = "engine_error";
    if (choice?.finish_reason === "length") reply.failure = "max_output_tokens";
    reply.inputTokens = usage?.prompt_tokens ?? reply.inputTokens;
    reply.outputTokens = usage?.completion_tokens ?? reply.outputTokens;
  }
  return { ...reply, calls: [...calls.values()] };
}

export function readResponsesReply({ status, body }: HttpReply): Reply {
  if (status !== 200) return { ...EMPTY, failure: `HTTP ${status}` };

  const { output, usage, error, incomplete_details } = framesOf(body).at(-1).response;
  const itemsOf = (type: string) => output.filter((item) => item.type === type);
  const textOf = (type: string) =>
    itemsOf(type)
      .flatMap(({ content }) => content ?? [])
      .map(({ text }) => text ?? "")
      .join("");

  return {
    calls: itemsOf("function_call")
      .filter((call) => call.status === "completed")
      .map((call) => ({ name: call.name, arguments: call.arguments })),
    text: textOf("message"),
    reasoning: textOf("reasoning"),
    failure: error?.code ?? incomplete_details?.reason,
    inputTokens: usage?.input_tokens ?? 0,
    outputTokens: usage?.output_tokens ?? 0,
  };
}

/** Returns the JSON of each event of a stream, or the whole of a body that was not streamed. */
function framesOf(body: string) {
  if (body.trimStart().startsWith("{")) return [JSON.parse(body)];

  const frames = [];
  createParser({
    onEvent({ data }) {
      if (data.startsWith("{")) frames.push(JSON.parse(data));
    },
  }).feed(`${body}\n\n`);
  return frames;
}

/** Returns undefined unless the arguments are a JSON object. */
export function parseArguments(call: Call): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(call.arguments);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
