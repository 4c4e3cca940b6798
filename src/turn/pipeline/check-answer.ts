import type { TextFormat } from "../../protocol/request.ts";
import type { ReplyEnd, ReplyWriter } from "../backend.ts";
import { InvalidReplyError } from "../invalid-reply.ts";
import { awaitsClient } from "../tools/client-calls.ts";
import { checkJson } from "../validation/check-json.ts";
import { type Admit, HeldText } from "./held-text.ts";
import type { Stage, StageContext } from "./stage.ts";

/**
 * Validates a finished answer against a `text.format` that is strict, or that the engine was not
 * asked to enforce. A message streams if it begins like JSON. Any other is held back, so that a code
 * fence can be removed, or the model asked again, before the client has tried to parse it.
 */
export const checkAnswer: Stage = (next, context) => {
  const { request, tools } = context.call;
  const format = request.text?.format;
  if (!format || format.type === "text") return undefined;

  let messages: HeldText[] = [];
  let hasCalls = false;
  const releaseLast = () => messages.at(-1)?.release();

  return {
    openText(start) {
      // An empty reasoning item can follow the answer, to carry a signature.
      if (start.type === "reasoning") return next.openText(start);
      releaseLast();
      if (start.phase === "commentary" || hasCalls) return next.openText(start);

      const message = new HeldText(start, next, admitJson());
      messages.push(message);
      return message;
    },

    openCall(start) {
      hasCalls = true;
      releaseLast();
      return next.openCall(start);
    },

    openOther(item) {
      hasCalls ||= awaitsClient(item, tools);
      releaseLast();
      // What the model wrote before it used a hosted tool is not its answer.
      messages = [];
      return next.openOther(item);
    },

    async end(ending) {
      const hasRefusal = messages.some((message) => message.textOf("refusal") !== "");
      const isAnswer = ending.reason === "stop" && !hasCalls && !hasRefusal;
      if (isAnswer && (isStrict(format) || ending.unenforcedFormat)) {
        const answers = ending.unenforcedFormat?.lastMessageOnly
          ? messages.slice(-1)
          : messages.filter(({ phase }) => phase !== "commentary");
        await validate(answers, format, ending, { next, context });
      }
      releaseLast();
      return ending;
    },
  };
};

function isStrict(format: TextFormat): boolean {
  return format.type === "json_schema" && format.strict === true;
}

/** Admits all of a text that begins as an object or a list does, and none of any other. */
function admitJson(): Admit {
  let first: string | undefined;
  let blankLength = 0;

  return (text) => {
    if (first !== undefined) return first === "{" || first === "[" ? text.length : 0;
    [first] = text.trimStart();
    blankLength += text.length;
    return first === "{" || first === "[" ? blankLength : 0;
  };
}

async function validate(
  answers: HeldText[],
  format: Exclude<TextFormat, { type: "text" }>,
  ending: ReplyEnd,
  { next, context }: { next: ReplyWriter; context: StageContext },
): Promise<void> {
  const text = answers.map((message) => message.textOf("output_text")).join("");
  const [held] = answers.length === 1 ? answers.filter(({ isAnnounced }) => !isAnnounced) : [];
  const schema = format.type === "json_schema" ? format.schema : { type: "object" };
  const mends = held !== undefined && context.rules.mendsCalls;
  const [verdict] = await checkJson([{ text, schema, isArguments: false, mends }]);

  if (!verdict?.problem) {
    if (!verdict || verdict.text === text) return;
    next.repaired("answer_mended");
    held?.replace(verdict.text);
    return;
  }

  // Only `strict` promises a check, so no other answer fails for one that ran out of time.
  if (verdict.problem.kind === "unchecked" && !isStrict(format)) return;

  next.repaired("answer_invalid");
  // A client that has seen the answer can tell by this phase that it is not the final one.
  for (const message of answers) if (message.isOpen) message.phase = "commentary";
  const { reason } = verdict.problem;
  const ask = "Answer again with JSON alone, with no code fence and no other text.";
  throw new InvalidReplyError(
    "formatViolated",
    `The model's answer ${reason}. Try again, or simplify 'text.format'.`,
    {
      of: "reply",
      notice: `Your answer ${reason}. ${ask} It must fit this JSON Schema:\n${JSON.stringify(schema)}`,
      answer: held && text,
      // A model that has said nothing has not yet chosen between a call and an answer.
      dropsTools: ending.unenforcedFormat?.becauseOfTools && text.trim() !== "",
    },
    "text.format",
  );
}
