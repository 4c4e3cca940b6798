import type { AnswerOutput, CallReader, CallSyntax } from "./call-reader.ts";
import { JsonCall } from "./json-call.ts";

/**
 * Calls that are JSON objects with no tags around them: `{"name": "f", "parameters": {…}}`. They
 * begin the reply, or follow the `prefix` tag.
 */
export function bareJson({ prefix }: { prefix: string }): CallSyntax {
  return { tags: [prefix], openReader };
}

function openReader(output: AnswerOutput): CallReader {
  let call: JsonCall | undefined;
  /** A call can begin at the start, after the tag or after a call. Other JSON is only text. */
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
    output.writeText(rest);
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
