import { quote } from "../../protocol/errors.ts";
import { parseJsonObject } from "../../protocol/json.ts";
import { type CallWriter, type Generate, RemediableError, type Reply } from "../backend.ts";
import { reachesLimit } from "../token-limit.ts";
import { SUPPRESSED } from "./tool-policy.ts";

interface Watched {
  name: string;
  text: string;
  isClosed: boolean;
  writer: CallWriter;
}

/**
 * A function call is whole only if its arguments are, whatever the upstream says of it.
 * Cut JSON is never mended into a call that a client would run.
 */
export function checkCalls(generate: Generate): Generate {
  return async (call, reply) => {
    const calls: Watched[] = [];

    const watching: Reply = {
      ...reply,
      openCall(start) {
        const writer = reply.openCall(start);
        if (start.type !== "function_call" || writer === SUPPRESSED) return writer;

        const watched = { name: start.name, text: "", isClosed: false, writer };
        calls.push(watched);
        return {
          native: writer.native,
          write(text) {
            watched.text += text;
            writer.write(text);
          },
          close() {
            watched.isClosed = true;
          },
        };
      },
    };

    let ending = await generate(call, watching);
    const broken = new Set(calls.filter(({ text }) => !parseJsonObject(text)));

    if (ending.reason === "stop" && broken.size > 0 && reachesLimit(call, ending.usage)) {
      reply.repaired("cut_unreported");
      ending = { ...ending, reason: "max_output_tokens" };
    }
    for (const each of calls) {
      if (broken.has(each)) {
        if (ending.reason !== "stop") continue;
        fillEmptyArguments(each, reply);
      }
      if (each.isClosed) each.writer.close();
    }
    return ending;
  };
}

/** Engines send nothing for a function without parameters. Clients need an object to parse. */
function fillEmptyArguments({ name, text, writer }: Watched, reply: Reply): void {
  if (text.trim() !== "") throw invalidCall(name, "are not a whole JSON object");
  reply.repaired("arguments_empty");
  writer.write("{}");
}

export function invalidCall(name: string, fault: string): RemediableError {
  return invalidReply(`called ${quote(name)} with arguments that ${fault}`);
}

/** `fault` completes the sentence "The model …". */
export function invalidReply(fault: string): RemediableError {
  const message = `The model ${fault}, so the call was not released. Try again.`;
  return new RemediableError("repeat", "invalidToolCall", message);
}
