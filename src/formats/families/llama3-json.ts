import type { CallFormat, CallReader } from "./call-format.ts";
import type { CallOutput } from "./call-output.ts";
import { JsonCall } from "./json-call.ts";

const PYTHON_TAG = "<|python_tag|>";

/** `{"name": "f", "parameters": {…}}` as the whole reply, perhaps after a tag. */
export const llama3Json: CallFormat = {
  models: /llama[-_. ]?3/i,
  template: /<\|python_tag\|>|<\|start_header_id\|>ipython/,
  tags: [PYTHON_TAG],
  openReader,
  span: (name, schema) => ({ begin: [`{"name": "${name}", "parameters": `], schema, end: ["}"] }),
  takesOneCallPerMessage: true,
};

function openReader(output: CallOutput): CallReader {
  let call: JsonCall | undefined;
  /** At the start, after the tag and after a call. Anywhere else, JSON is part of the text. */
  let mayCall = true;
  let isAnnounced = false;

  function text(given: string): void {
    let rest = given;
    while (rest !== "" && mayCall) {
      if (call && !call.isDone) {
        rest = call.write(rest);
        mayCall = !call.isDone || call.isCall;
        continue;
      }
      rest = rest.replace(call ? /^[\s;,]+/ : /^\s+/, "");
      if (rest.startsWith("{")) call = new JsonCall(output, isAnnounced);
      else mayCall = rest === "";
    }
    output.say(rest);
  }

  return {
    text,
    tag(tag) {
      if (call?.isInString) {
        text(tag);
        return;
      }
      mayCall = true;
      isAnnounced = true;
    },
    end: (wasCut) => call?.end(wasCut),
  };
}
