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

interface CollectedItem {
  type: "message" | "reasoning" | "function_call" | "custom_tool_call";
  text: string;
  native: NativeState;
}

export interface Completion extends ReplyEnd {
  text: string;
  reasoning: CollectedItem | undefined;
  calls: CollectedItem[];
  repairs: Set<Repair>;
}

/** Parses a reply as the router would with the upstream's profile, and throws the same errors. */
export function readCompletion(text: string, call: ModelCall, upstream: Upstream): Completion {
  const items: CollectedItem[] = [];
  const repairs = new Set<Repair>();
  const errors = new UpstreamErrors(upstream, LIMITS);
  const reply = collectInto(items, repairs);
  const limits = limitsOf(call, upstream.body, upstream.profile);
  const reader = new CompletionReader(call, { reply, errors, profile: upstream.profile, limits });
  const decoder = new ReplyDecoder(reader, LIMITS, errors);

  decoder.write(Buffer.from(text));
  decoder.end();

  const ending = reader.end();
  const ofType = (type: CollectedItem["type"]) => items.filter((item) => item.type === type);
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

function collectInto(items: CollectedItem[], repairs: Set<Repair>): ReplyWriter {
  const ignore = () => {};

  function open(type: CollectedItem["type"]) {
    const item: CollectedItem = { type, text: "", native: { origin: "check" } };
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
