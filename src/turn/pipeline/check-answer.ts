import type { TextWriter } from "../backend.ts";
import type { Stage } from "./stage.ts";

/** Validates a finished answer against `text.format`, where the engine may not have enforced that. */
export const checkAnswer: Stage = (next, { call }) => {
  const isPlainText = (call.request.text?.format?.type ?? "text") === "text";
  // A reply that lacks a required call is refused by the tool policy instead.
  if (isPlainText || call.policy.mode === "required") return undefined;

  const messages: TextWriter[] = [];
  let hasCalls = false;

  return {
    openText(start) {
      const writer = next.openText(start);
      if (start.type === "message") messages.push(writer);
      return writer;
    },

    openCall(start) {
      hasCalls = true;
      return next.openCall(start);
    },

    async end(ending) {
      const format = ending.unenforced?.format;
      const hasRefusal = messages.some((message) => message.textOf("refusal") !== "");
      if (!format || ending.reason !== "stop" || hasCalls || hasRefusal) return ending;

      const answers = ending.unenforced?.lastMessageOnly
        ? messages.slice(-1)
        : messages.filter(({ phase }) => phase !== "commentary");
      const { validateAnswer } = await import("./validator.ts");
      validateAnswer(answers.map((message) => message.textOf("output_text")).join(""), format);
      return ending;
    },
  };
};
