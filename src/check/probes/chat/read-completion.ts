import { CompletionReader } from "../../../backends/chat/completion-reader.ts";
import { UpstreamErrors } from "../../../backends/failures/upstream-errors.ts";
import { limitsOf } from "../../../backends/hidden-cuts.ts";
import { ReplyDecoder } from "../../../backends/http/reply-decoder.ts";
import type { Upstream } from "../../../backends/upstream.ts";
import { limitsSchema } from "../../../protocol/limits.ts";
import type { ModelCall, ReplyEnd, ReplyWriter } from "../../../turn/backend.ts";
import type { NativeState } from "../../../turn/history/entry.ts";
import type { Repair } from "../../../turn/repairs.ts";

export const LIMITS = limitsSchema.parse({});

interface Written {
  type: "message" | "reasoning" | "function_call" | "custom_tool_call";
  text: string;
  native: NativeState;
}

export interface Completion extends ReplyEnd {
  text: string;
  reasoning: Written | undefined;
  calls: Written[];
  repairs: Set<Repair>;
}

/** Reads a reply as the router would under the upstream's profile, and throws what it would. */
export function readCompletion(text: string, call: ModelCall, upstream: Upstream): Completion {
  const items: Written[] = [];
  const repairs = new Set<Repair>();
  const errors = new UpstreamErrors(upstream, LIMITS);
  const reply = collectInto(items, repairs);
  const limits = limitsOf(call, upstream.body, upstream.profile);
  const reader = new CompletionReader(call, { reply, errors, profile: upstream.profile, limits });
  const decoder = new ReplyDecoder(reader, LIMITS, errors);

  decoder.write(Buffer.from(text));
  decoder.end();

  const ending = reader.end();
  const ofType = (type: Written["type"]) => items.filter((item) => item.type === type);
  return {
    ...ending,
    text: ofType("message")
      .map((item) => item.text)
      .join(""),
    reasoning: ofType("reasoning")[0],
    calls: ofType("function_call"),
    repairs,
  };
}

function collectInto(items: Written[], repairs: Set<Repair>): ReplyWriter {
  const ignore = () => {};

  function open(type: Written["type"]) {
    const item: Written = { type, text: "", native: { origin: "check" } };
    items.push(item);

    const write = (text: string) => {
      item.text += text;
    };
    return { native: item.native, write, close: ignore };
  }

  return {
    accepted: ignore,
    backlog: () => undefined,
    repaired: (kind) => repairs.add(kind),
    openCall: ({ type }) => open(type),
    openOther: () => ({ native: { origin: "check" }, relay: ignore, close: ignore }),
    openText({ type, phase }) {
      const writer = open(type);
      return {
        ...writer,
        phase,
        isOpen: true,
        isClosed: false,
        textOf: () => "",
        startPart: ignore,
        annotate: ignore,
        write: (_, text) => writer.write(text),
      };
    },
  };
}
