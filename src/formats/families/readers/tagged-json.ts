import type { AnswerOutput, CallReader, CallSyntax } from "./call-reader.ts";
import { JsonCall } from "./json-call.ts";

interface TaggedJsonTags {
  opener: string;
  closer: string;
}

/** Calls that are JSON objects between two tags: `OPENER{"name": "f", "arguments": {…}}CLOSER`. */
export function taggedJson(tags: TaggedJsonTags): CallSyntax {
  return { tags: Object.values(tags), openReader: (output) => openReader(output, tags) };
}

function openReader(output: AnswerOutput, { opener, closer }: TaggedJsonTags): CallReader {
  let call: JsonCall | undefined;
  let isInTags = false;

  function text(given: string): void {
    let rest = given;
    while (call && rest !== "") {
      if (!call.isDone) {
        rest = call.write(rest);
        continue;
      }
      // Models sometimes put a second call inside the same tags, or omit the closing tag.
      rest = rest.replace(/^[\s,}]+/, "");
      if (rest !== "") call = rest.startsWith("{") ? new JsonCall(output) : undefined;
    }
    output.writeText(rest);
  }

  return {
    text,
    tag(tag) {
      if (call?.isInString || (!isInTags && tag === closer)) {
        text(tag);
        return;
      }
      call?.end(false);
      isInTags = tag === opener;
      call = isInTags ? new JsonCall(output) : undefined;
    },
    end: (wasCut) => call?.end(wasCut),
  };
}
