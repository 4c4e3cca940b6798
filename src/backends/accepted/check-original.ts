import type { TextFormat } from "../../protocol/request.ts";
import type { Ending, Generate, ModelCall, Reply, TextWriter } from "../../turn/backend.ts";
import { SUPPRESSED } from "../../turn/tools/tool-policy.ts";
import { checkFormat, checkStrictCalls } from "../check-format.ts";

/**
 * Generates from a call whose schemas or format were loosened for the engine, and holds the reply
 * to those of the original call: its `text.format`, and the parameters of its `strict` tools.
 */
export async function generateChecked(
  generate: Generate,
  { original, fitted }: { original: ModelCall; fitted: ModelCall },
  reply: Reply,
): Promise<Ending> {
  const calls: { name: string; text: string }[] = [];
  let last: object | undefined;
  let answer = "";
  let hasRefused = false;

  const ending = await generate(fitted, {
    ...reply,
    openText(start) {
      if (start.type === "message") answer = "";
      return tapText(reply.openText(start), (kind, text) => {
        if (kind === "output_text") answer += text;
        hasRefused ||= kind === "refusal";
      });
    },
    openCall(start) {
      const writer = reply.openCall(start);
      const call = { name: start.name, text: "" };
      last = call;
      if (writer === SUPPRESSED) return writer;
      calls.push(call);
      return {
        native: writer.native,
        write(text) {
          call.text += text;
          writer.write(text);
        },
        close: () => writer.close(),
      };
    },
  });
  const isWhole = ending.reason === "stop";

  const changed = original.tools.filter((tool) => !fitted.tools.includes(tool));
  const members = changed.flatMap((tool) => (tool.type === "namespace" ? tool.tools : [tool]));
  checkStrictCalls(
    // Of a cut reply, all calls but the last are released.
    calls.filter((call) => isWhole || call !== last),
    members.filter((tool) => tool.type === "function"),
  );

  const format = original.request.text?.format;
  const owesAnswer = !last && !hasRefused && original.policy.mode !== "required";
  if (isWhole && owesAnswer && needsCheck(format, fitted.request.text?.format)) {
    checkFormat(answer, format);
  }
  return ending;
}

/** A schema that is not strict is left to the engine, if that enforces any form of it. */
function needsCheck(own: TextFormat | undefined, sent: TextFormat | undefined): boolean {
  if (own === sent) return false;
  return own?.type !== "json_schema" || sent?.type !== "json_schema" || own.strict === true;
}

function tapText(writer: TextWriter, written: TextWriter["write"]): TextWriter {
  return {
    native: writer.native,
    get isOpen() {
      return writer.isOpen;
    },
    get isEmpty() {
      return writer.isEmpty;
    },
    get phase() {
      return writer.phase;
    },
    set phase(phase) {
      writer.phase = phase;
    },
    startPart: (kind) => writer.startPart(kind),
    write(kind, text, logprobs) {
      written(kind, text);
      writer.write(kind, text, logprobs);
    },
    annotate: (annotation) => writer.annotate(annotation),
    close: () => writer.close(),
  };
}
