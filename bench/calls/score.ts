import { Ajv } from "ajv";
import type { ExpectedCall, Prompt } from "./bfcl.ts";
import { type Call, isObject, parseArguments, type Reply } from "./replies.ts";

/** BFCL's schemas have keywords of their own, such as `optional`. */
const ajv = new Ajv({ strict: false, validateFormats: false });

export type Outcome = "can_run" | "cannot_run" | "no_call" | "failed";

/** Calls can run if each names an offered tool, and its arguments pass that tool's schema. */
export function outcomeOf({ tools }: Prompt, { calls, failure }: Reply): Outcome {
  if (failure) return "failed";
  if (calls.length === 0) return "no_call";

  const canRun = (call: Call) => {
    const tool = tools.find(({ name }) => name === call.name);
    const values = parseArguments(call);
    return tool && values && ajv.validate(tool.parameters, values);
  };
  return calls.every(canRun) ? "can_run" : "cannot_run";
}

/** A reply is right if it can run and has the expected calls, in any order, and no others. */
export function isRight(prompt: Prompt, reply: Reply): boolean {
  const wanted = prompt.expected.length > 0 ? "can_run" : "no_call";
  return outcomeOf(prompt, reply) === wanted && canPair(reply.calls, prompt.expected);
}

function canPair([call, ...rest]: Call[], expected: ExpectedCall[]): boolean {
  if (!call) return expected.length === 0;
  return expected.some(
    (candidate, at) =>
      candidate.name === call.name &&
      matches(parseArguments(call), candidate.arguments) &&
      canPair(rest, expected.toSpliced(at, 1)),
  );
}

/** In BFCL's answers, each field of an object lists its right values, at every depth. */
function matches(value: unknown, answer: unknown): boolean {
  if (typeof value === "string" && typeof answer === "string") {
    return normalize(value) === normalize(answer);
  }
  if (Array.isArray(value) && Array.isArray(answer)) {
    return value.length === answer.length && value.every((each, at) => matches(each, answer[at]));
  }
  if (!isObject(value) || !isObject(answer)) return value === answer;

  return Object.keys({ ...value, ...answer }).every((key) => {
    const allowed = Object.hasOwn(answer, key) ? [answer[key]].flat() : [];
    return key in value ? allowed.some((each) => matches(value[key], each)) : allowed.includes("");
  });
}

/** BFCL compares strings without case, spaces or common punctuation. */
const normalize = (text: string) =>
  text
    .toLowerCase()
    .replace(/[-\s,./_*^]/g, "")
    .replaceAll("'", '"');
