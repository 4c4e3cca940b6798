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
  let isInTags = false;

  function text(given: string): void {
    let rest = given;
    while (call && rest !== "") {
      if (!call.isDone) {
        rest = call.write(rest);
        continue;
      }
      // Models put a second call inside the same tags, and leave the closing one out.
      rest = rest.replace(/^[\s,}]+/, "");
      if (rest !== "") call = rest.startsWith("{") ? new JsonCall(output) : undefined;
    }
    output.say(rest);
  }

  return {
    text,
    tag(tag) {
      if (call?.isInString || (!isInTags && tag === CLOSER)) {
        text(tag);
        return;
      }
      call?.end(false);
      isInTags = tag === OPENER;
      call = isInTags ? new JsonCall(output) : undefined;
    },
    end: (wasCut) => call?.end(wasCut),
  };
}
