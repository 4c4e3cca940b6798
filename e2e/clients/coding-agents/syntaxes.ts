// How some families of models write a call. These are written apart from Callsign's own readers.

const json = JSON.stringify;

/** Writes each argument with `write`. In these syntaxes a string has no quotes and no escapes. */
const eachArgument = (args, write) =>
  Object.entries(args)
    .map(([key, value]) => write(key, typeof value === "string" ? value : json(value)))
    .join("");

export const hermes = (name, args) =>
  `<tool_call>\n${json({ name, arguments: args })}\n</tool_call>`;

export function qwen3Coder(name, args) {
  const body = eachArgument(args, (key, value) => `<parameter=${key}>\n${value}\n</parameter>\n`);
  return `<tool_call>\n<function=${name}>\n${body}</function>\n</tool_call>`;
}

export function glm(name, args) {
  const body = eachArgument(
    args,
    (key, value) => `<arg_key>${key}</arg_key>\n<arg_value>${value}</arg_value>\n`,
  );
  return `<tool_call>${name}\n${body}</tool_call>`;
}

export function minimax(name, args) {
  const body = eachArgument(
    args,
    (key, value) => `<parameter name="${key}">${value}</parameter>\n`,
  );
  return `<minimax:tool_call>\n<invoke name="${name}">\n${body}</invoke>\n</minimax:tool_call>`;
}

export function deepSeekV31(name, args) {
  const call = `<｜tool▁call▁begin｜>${name}<｜tool▁sep｜>${json(args)}<｜tool▁call▁end｜>`;
  return `<｜tool▁calls▁begin｜>${call}<｜tool▁calls▁end｜>`;
}

export function kimiK2(name, args) {
  const call = `functions.${name}:0<|tool_call_argument_begin|>${json(args)}`;
  return `<|tool_calls_section_begin|><|tool_call_begin|>${call}<|tool_call_end|><|tool_calls_section_end|>`;
}

export const mistral = (name, args) => `[TOOL_CALLS]${name}[ARGS]${json(args)}`;

/** Matches a piece of any syntax above. */
export const MARKUP =
  /tool_call>|<function=|<\/?parameter|<arg_|<invoke|tool▁|<\|tool_|<\|channel|\[TOOL_CALLS|\[ARGS/;
