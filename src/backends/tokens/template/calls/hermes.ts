import type { CallFormat, CallReader } from "./call-format.ts";
import type { CallOutput } from "./call-output.ts";
import { JsonCall } from "./json-call.ts";

const OPENER = "<tool_call>";
const CLOSER = "</tool_call>";

/** `<tool_call>{"name": "f", "arguments": {…}}</tool_call>` */
export const hermes: CallFormat = {
  models: /qwen|qwq|hermes/i,
  template: /<tool_call>.{0,40}"name\\?"/s,
  tags: [OPENER, CLOSER],
  openReader,
  span: (name, schema, tags) => ({
    begin: [tags.piece(OPENER), `\n{"name": "${name}", "arguments": `],
    schema,
    end: ["}\n", tags.piece(CLOSER)],
  }),
  separator: "\n",
};

function openReader(output: CallOutput): CallReader {
  let call: JsonCall | undefined;

  function text(given: string): void {
    if (!call) {
      output.say(given);
      return;
    }
    // Models put a second call inside the same tags, and leave the closing one out.
    for (let rest = given; rest !== ""; rest = call.write(rest)) {
      if (!call.isDone) continue;
      rest = rest.replace(/^[\s,}]+/, "");
      if (!rest.startsWith("{")) {
        output.say(rest);
        if (rest !== "") call = undefined;
        return;
      }
      call = new JsonCall(output);
    }
  }

  return {
    text,
    tag(tag) {
      if (call?.isInString || (!call && tag === CLOSER)) {
        text(tag);
        return;
      }
      call?.end(false);
      call = tag === OPENER ? new JsonCall(output) : undefined;
    },
    end: (wasCut) => call?.end(wasCut),
  };
}
