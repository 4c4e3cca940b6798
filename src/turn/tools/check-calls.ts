import type { CallAttributes } from "../../protocol/call-attributes.ts";
import { quote } from "../../protocol/errors.ts";
import { parseJsonObject } from "../../protocol/json.ts";
import {
  type CallWriter,
  type Ending,
  type Generate,
  type ModelCall,
  type OtherFields,
  type OtherWriter,
  RemediableError,
  type Reply,
} from "../backend.ts";
import { isClientCall, SUPPRESSED } from "./tool-policy.ts";

interface Watched {
  name: string;
  isFunction: boolean;
  text: string;
  isClosed: boolean;
  attributes?: CallAttributes;
  writer: CallWriter;
}

/**
 * Decides which calls are whole, whatever the upstream says of them. A function call is whole only
 * if its arguments are a JSON object. The last call of a cut reply never is, even if its JSON
 * parses: an engine's parser may have closed `{"path":"/home/me` or `{"path":"/` by itself.
 */
export function checkCalls(generate: Generate): Generate {
  return async (call, reply) => {
    const calls: Watched[] = [];
    const builtIns = new Map<OtherWriter, OtherFields>();
    let last: CallWriter | OtherWriter | undefined;

    const watching: Reply = {
      ...reply,
      openCall(start) {
        const writer = reply.openCall(start);
        last = writer;
        if (writer === SUPPRESSED) return writer;

        const isFunction = start.type === "function_call";
        const watched: Watched = {
          name: start.name,
          isFunction,
          text: "",
          isClosed: false,
          writer,
        };
        calls.push(watched);
        return {
          native: writer.native,
          write(text) {
            watched.text += text;
            writer.write(text);
          },
          close(attributes) {
            watched.attributes = attributes;
            watched.isClosed = true;
          },
        };
      },
      openOther(item) {
        const writer = reply.openOther(item);
        if (!isClientCall(item, call.tools)) return writer;

        last = writer;
        return {
          native: writer.native,
          relay: (event) => writer.relay(event),
          close: (fields) => builtIns.set(writer, fields),
        };
      },
    };

    let ending = await generate(call, watching);
    const broken = new Set(calls.filter((each) => each.isFunction && !parseJsonObject(each.text)));

    if (ending.reason === "stop" && broken.size > 0 && reachesLimit(call, ending)) {
      reply.repaired("cut_unreported");
      ending = { ...ending, reason: "max_output_tokens" };
    }
    const cut = ending.reason === "stop" || ending.reason === "steered" ? undefined : last;

    for (const each of calls) {
      if (broken.has(each)) {
        if (ending.reason !== "stop") continue;
        fillEmptyArguments(each, reply);
      }
      if (each.isClosed && each.writer !== cut) each.writer.close(each.attributes);
    }
    for (const [writer, fields] of builtIns) {
      writer.close(writer === cut ? { ...fields, status: "incomplete" } : fields);
    }
    return ending;
  };
}

/** For a reply that is known to be broken, it is enough that it has at least the allowed length. */
function reachesLimit({ request }: ModelCall, { usage }: Ending): boolean {
  return (usage?.output_tokens ?? 0) >= (request.max_output_tokens ?? Number.POSITIVE_INFINITY);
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
