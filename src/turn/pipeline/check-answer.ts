import type { TextFormat } from "../../protocol/request.ts";
import type { ReplyWriter } from "../backend.ts";
import { InvalidReplyError } from "../invalid-reply.ts";
import { withholdsFormat } from "../reply-rules.ts";
import { awaitsClient } from "../tools/client-calls.ts";
import { checkJson } from "../validation/check-json.ts";
import { type Admit, HeldText } from "./held-text.ts";
import type { Stage, StageContext } from "./stage.ts";

type JsonFormat = Exclude<TextFormat, { type: "text" }>;

const JSON_START = /^\s*[{[]/;

/**
 * Validates a finished answer against a `text.format` that is strict, or that the engine was not
 * asked to enforce. A message streams if the engine was sent the format and it begins like JSON. Any
 * other is held back, so that it can be mended, or asked for again, before the client has parsed it.
 */
export const checkAnswer: Stage = (next, context) => {
  const { call, rules } = context;
  const format = call.request.text?.format;
  if (!format || format.type === "text") return undefined;

  const mayStream = context.isStreamed && !withholdsFormat(call, rules.takesFormatWithTools);
  let messages: HeldText[] = [];
  let hasCalls = false;

  /** Prose that the model wrote before it used a tool is not its answer, and SDKs must not parse it. */
  function releaseAsCommentary(): void {
    const last = messages.at(-1);
    if (last && !JSON_START.test(last.textOf("output_text"))) last.phase ??= "commentary";
    last?.release();
    messages = [];
  }

  return {
    openText(start) {
      // An empty reasoning item can follow the answer, to carry a signature.
      if (start.type === "reasoning") return next.openText(start);
      messages.at(-1)?.release();
      if (start.phase === "commentary" || hasCalls) return next.openText(start);

      const message = new HeldText(start, next, admitAnswer(mayStream));
      messages.push(message);
      return message;
    },

    openCall(start) {
      hasCalls = true;
      releaseAsCommentary();
      return next.openCall(start);
    },

    openOther(item) {
      hasCalls ||= awaitsClient(item, call.tools);
      releaseAsCommentary();
      return next.openOther(item);
    },

    async end(ending) {
      const hasRefusal = messages.some((message) => message.textOf("refusal") !== "");
      const isAnswer = ending.reason === "stop" && !ending.stopSequence && !hasCalls && !hasRefusal;
      if (isAnswer && (isStrict(format) || ending.unenforcedFormat)) {
        const answers = ending.unenforcedFormat?.lastMessageOnly
          ? messages.slice(-1)
          : messages.filter(({ phase }) => phase !== "commentary");
        await validate(answers, format, next, context);
      }
      messages.at(-1)?.release();
      return ending;
    },
  };
};

function isStrict(format: JsonFormat): boolean {
  return format.type === "json_schema" && format.strict === true;
}

/** Admits all of a refusal, and with `mayStream` all of a text that begins as an object or a list. */
function admitAnswer(mayStream: boolean): Admit {
  let isAdmitted: boolean | undefined;
  return (text, kind) => {
    if (kind === "refusal") isAdmitted = true;
    if (text.trim() !== "") isAdmitted ??= mayStream && JSON_START.test(text);
    return isAdmitted ? Number.POSITIVE_INFINITY : 0;
  };
}

async function validate(
  answers: HeldText[],
  format: JsonFormat,
  next: ReplyWriter,
  { call, rules, isStreamed }: StageContext,
): Promise<void> {
  const text = answers.map((message) => message.textOf("output_text")).join("");
  const [held] = answers.length === 1 ? answers.filter(({ isAnnounced }) => !isAnnounced) : [];
  const schema = format.type === "json_schema" ? format.schema : { type: "object" };
  const mends = held !== undefined && rules.mendsCalls;
  const [verdict] = await checkJson([{ text, schema, isArguments: false, mends }]);
  const { problem, text: mended = text } = verdict ?? {};

  // Only `strict` promises a check, so no other answer fails for one that ran out of time.
  if (!problem || (problem.kind === "unchecked" && !isStrict(format))) {
    if (mended === text) return;
    next.repaired("answer_mended");
    held?.replace(mended);
    return;
  }

  next.repaired("answer_invalid");
  // A client that has seen the answer can tell by this phase that it is not the final one.
  for (const message of answers) if (message.isOpen) message.phase = "commentary";
  const looksFinal = ({ phase, isAnnounced }: HeldText) =>
    phase !== "commentary" || (isAnnounced && call.request.lacksPhases);
  const isStillFinal = isStreamed && answers.some(looksFinal);
  const orCall = call.tools.length > 0 ? "Call a tool if you need one. Otherwise answer" : "Answer";
  const notice =
    `Your answer ${problem.reason}. ${orCall} with JSON alone, with no code fence and no other ` +
    `text. It must fit this JSON Schema:\n${JSON.stringify(schema)}`;

  throw new InvalidReplyError(
    "formatViolated",
    `The model's answer ${problem.reason}. Try again, or simplify 'text.format'.`,
    isStillFinal || problem.kind === "unchecked"
      ? undefined
      : {
          of: "reply",
          notice,
          answer: held && text,
          wasFormatWithheld:
            text.trim() !== "" && withholdsFormat(call, rules.takesFormatWithTools),
        },
    "text.format",
  );
}
