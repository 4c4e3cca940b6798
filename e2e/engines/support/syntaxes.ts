export interface Call {
  name: string;
  arguments: Record<string, unknown>;
}

/** How a family of models writes its replies. */
export interface Syntax {
  /** What the model thinks before every reply, if it is one that reasons. */
  reasoning?: string;
  makesParallelCalls: boolean;
  answer(text: string): string;
  /** An answer to a request that has a JSON format. */
  jsonAnswer(text: string): string;
  calls(...calls: Call[]): string;
}

const REASONING = "Let me see.";
const THOUGHT = `<think>\n${REASONING}\n</think>\n\n`;

/** Qwen3 reasons, and writes a call as JSON. */
export const HERMES: Syntax = {
  reasoning: REASONING,
  makesParallelCalls: true,
  answer: (text) => THOUGHT + text,
  jsonAnswer: (text) => THOUGHT + text,
  calls: (...calls) => THOUGHT + calls.map(hermesCall).join("\n"),
};

/** Qwen3-Coder does not reason, and writes a tag for each parameter. */
export const QWEN3_CODER: Syntax = {
  makesParallelCalls: true,
  answer: (text) => text,
  jsonAnswer: (text) => text,
  calls: (...calls) => calls.map(coderCall).join("\n"),
};

const ANALYSIS = `<|channel|>analysis<|message|>${REASONING}<|end|><|start|>assistant`;

/** gpt-oss ends its reply with its first call. */
export const HARMONY: Syntax = {
  reasoning: REASONING,
  makesParallelCalls: false,
  answer: (text) => `${ANALYSIS}<|channel|>final<|message|>${text}<|return|>`,
  jsonAnswer: (text) => `${ANALYSIS}<|channel|>final <|constrain|>json<|message|>${text}<|return|>`,
  calls: (call) =>
    `${ANALYSIS}<|channel|>commentary to=functions.${call.name} <|constrain|>json` +
    `<|message|>${JSON.stringify(call.arguments)}<|call|>`,
};

function hermesCall(call: Call): string {
  const members = Object.entries(call.arguments).map(
    ([name, value]) => `"${name}": ${JSON.stringify(value)}`,
  );
  return `<tool_call>\n{"name": "${call.name}", "arguments": {${members.join(", ")}}}\n</tool_call>`;
}

function coderCall(call: Call): string {
  const parameters = Object.entries(call.arguments).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return `<parameter=${name}>\n${text}\n</parameter>\n`;
  });
  return `<tool_call>\n<function=${call.name}>\n${parameters.join("")}</function>\n</tool_call>`;
}
