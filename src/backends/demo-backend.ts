import { setTimeout as pause } from "node:timers/promises";
import { isJsonObject } from "../base/json.ts";
import { isMedia, textOf } from "../protocol/content.ts";
import { quote } from "../protocol/errors.ts";
import type { CallOutput } from "../protocol/items.ts";
import { toUsage } from "../protocol/usage.ts";
import {
  BASIC_CAPABILITIES,
  type Backend,
  type ModelCall,
  type ReplyEnd,
  type ReplyWriter,
} from "../turn/backend.ts";
import { outputsOf } from "../turn/history/steps.ts";

export const DEMO_MODEL = "demo";

const LABEL = "[demo: a script, not a language model]";

/** The pause between words, which is long enough for a newcomer to watch a stream arrive. */
const PACE_MS = 15;

/**
 * The backend that answers when no upstream is configured. It is a script that calls the first
 * function on offer, and then repeats that function's result.
 */
export const demoBackend: Backend = {
  capabilities: BASIC_CAPABILITIES,
  listModels: async () => [DEMO_MODEL],
  checkHealth: async () => {},
  close: async () => {},

  async generate(call, reply) {
    const last = call.steps.at(-1);
    const outputs = last?.type === "model" ? outputsOf(last) : [];
    const tool = call.tools.find((each) => each.type === "function");

    if (tool && (outputs.length === 0 || call.toolChoice === "required")) {
      const writer = reply.openCall({ type: "function_call", name: tool.name });
      const text = JSON.stringify(exampleOf({ ...tool.parameters, type: "object" }));
      const ending = await streamWords(text, call, reply, (piece) => writer.write(piece));
      writer.close();
      return ending;
    }

    const writer = reply.openText({ type: "message" });
    const write = (piece: string) => writer.write("output_text", piece);
    return streamWords(answerTo(call, outputs), call, reply, write);
  },
};

function answerTo({ request, steps }: ModelCall, outputs: CallOutput[]): string {
  const format = request.text?.format;
  if (format?.type === "json_schema") return JSON.stringify(exampleOf(format.schema));
  if (format?.type === "json_object") return JSON.stringify({ note: LABEL });
  if (outputs.length > 0)
    return `${LABEL} Your tool returned: ${outputs.map(quoteOutput).join("; ")}`;

  const userTexts = steps.flatMap((step) =>
    step.type === "input" && step.item.type === "message" && step.item.role === "user"
      ? [step.item.content.map((part) => (isMedia(part) ? "" : textOf(part))).join(" ")]
      : [],
  );
  return (
    `${LABEL} Message ${userTexts.length} from you was ${quote(userTexts.at(-1) ?? "")}. ` +
    "Offer me a function and I will call it."
  );
}

function quoteOutput(output: CallOutput): string {
  const text = typeof output.output === "string" ? output.output : JSON.stringify(output.output);
  return quote(text ?? "");
}

/** Writes the text one word at a time, and counts each word as a token. */
async function streamWords(
  text: string,
  { request, signal }: ModelCall,
  reply: ReplyWriter,
  write: (piece: string) => void,
): Promise<ReplyEnd> {
  const pieces = text.split(/(?<=[ :,])/);
  const allowed = pieces.slice(0, request.max_output_tokens);

  for (const piece of allowed) {
    write(piece);
    if (request.stream) await (reply.backlog() ?? pause(PACE_MS, undefined, { signal }));
  }
  const reason = allowed.length < pieces.length ? "max_output_tokens" : "stop";
  return { reason, usage: toUsage({ output: allowed.length }) };
}

function exampleOf(schema: unknown): unknown {
  if (!isJsonObject(schema)) return null;
  if (Array.isArray(schema.enum)) return schema.enum[0];

  switch (Array.isArray(schema.type) ? schema.type[0] : schema.type) {
    case "object": {
      const fields = Object.entries(isJsonObject(schema.properties) ? schema.properties : {});
      return Object.fromEntries(fields.map(([name, field]) => [name, exampleOf(field)]));
    }
    case "string":
      return "Paris";
    case "number":
    case "integer":
      return 1;
    case "boolean":
      return true;
    case "array":
      return [];
    default:
      return null;
  }
}
