// The frames of Gemini's replies. An answer of the mock in gemini-engine.ts is a list of them.

let signatureCount = 0;

/** Makes a thought signature that no other reply has. */
export const newSignature = () => Buffer.from(`signature ${++signatureCount}`).toString("base64");

export const USAGE = { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 };

export const frame = (...parts) => ({ candidates: [{ content: { role: "model", parts } }] });
export const say = (text, thoughtSignature) => frame({ text, thoughtSignature });
export const think = (text, thoughtSignature) => frame({ text, thought: true, thoughtSignature });

export const callPart = (name, args, { id, thoughtSignature } = {}) => ({
  functionCall: { id, name, args },
  thoughtSignature,
});

/** The last frame. `fields` are the candidate's, apart from `parts` and `usage`. */
export function finish(
  finishReason = "STOP",
  { parts = [{ text: "" }], usage = USAGE, ...fields } = {},
) {
  const candidate = { content: { role: "model", parts }, finishReason, ...fields };
  return { candidates: [candidate], usageMetadata: usage };
}

/** A reply of text without a signature, as a model gives it that has not thought. */
export const says = (text = "Sunny.") => [say(text), finish()];

/** A reply of text as Gemini 3 gives it, with the signature on an empty last part. */
export function saysSigned(text = "Sunny.", thoughtSignature = newSignature()) {
  return [say(text), finish("STOP", { parts: [{ text: "", thoughtSignature }] })];
}

/** A reply of parallel calls, each given as `[name, args]`. As in Gemini 3, only the first is signed. */
export function callsAll(...list) {
  const thoughtSignature = newSignature();
  const parts = list.map(([name, args = {}], index) =>
    callPart(name, args, {
      id: `g${signatureCount}_${index}`,
      thoughtSignature: index === 0 ? thoughtSignature : undefined,
    }),
  );
  return [...parts.map((part) => frame(part)), finish()];
}

export const calls = (name, args) => callsAll([name, args]);

const STATUS_NAMES = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  500: "INTERNAL",
  503: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
};

/** Google's error body. */
export const errorBody = (code, message, details) => ({
  error: { code, message, status: STATUS_NAMES[code], details },
});

/** Joins a stream's frames into the body of a reply that is not streamed. */
export function wholeReply(frames) {
  const last = frames.at(-1);
  if (!last.candidates) return last;
  const parts = frames.flatMap(({ candidates }) => candidates?.[0].content?.parts ?? []);
  return { ...last, candidates: [{ ...last.candidates[0], content: { role: "model", parts } }] };
}
