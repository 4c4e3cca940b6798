const xmlValue = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/**
 * The ways in which models write calls. `past` is how a template shows one (`call`), and `write`
 * is how a model writes several, from `[name, arguments]` pairs.
 */
export const SPELLINGS = {
  hermes: {
    past: `<tool_call>{"name": "{{ call.name }}", "arguments": {{ call.arguments | tojson }}}</tool_call>`,
    write: (calls) =>
      calls.map((call) => `<tool_call>\n${asObject(call, "arguments")}\n</tool_call>`).join("\n"),
  },
  qwen3_coder: {
    past:
      "<tool_call><function={{ call.name }}>{% for key, value in call.arguments | items %}" +
      "<parameter={{ key }}>{{ value | string }}</parameter>{% endfor %}</function></tool_call>",
    write: (calls) => calls.map(asXml).join("\n"),
  },
  llama3_json: {
    past: `<|python_tag|>{"name": "{{ call.name }}", "parameters": {{ call.arguments | tojson }}}`,
    write: (calls) => calls.map((call) => asObject(call, "parameters")).join("; "),
  },
  mistral_list: {
    past: "[TOOL_CALLS][{{ call | tojson }}]",
    write: (calls) =>
      `[TOOL_CALLS][${calls.map((call) => asObject(call, "arguments")).join(", ")}]`,
  },
  mistral_args: {
    past: "[TOOL_CALLS]{{ call.name }}[ARGS]{{ call.arguments | tojson }}",
    write: (calls) =>
      calls.map(([name, args]) => `[TOOL_CALLS]${name}[ARGS]${JSON.stringify(args)}`).join(""),
  },
  mistral_call_id: {
    past: "[TOOL_CALLS]{{ call.name }}[CALL_ID]{{ each.id }}[ARGS]{{ call.arguments | tojson }}",
    write: (calls) =>
      calls
        .map(([name, args]) => `[TOOL_CALLS]${name}[CALL_ID]a1b2c3d4e[ARGS]${JSON.stringify(args)}`)
        .join(""),
  },
};

function asObject([name, args], key) {
  return `{"name": "${name}", "${key}": ${JSON.stringify(args)}}`;
}

function asXml([name, args]) {
  const parameters = Object.entries(args).map(
    ([key, value]) => `<parameter=${key}>\n${xmlValue(value)}\n</parameter>\n`,
  );
  return `<tool_call>\n<function=${name}>\n${parameters.join("")}</function>\n</tool_call>`;
}

/** A template of that spelling, or of none. `ending` follows the opening of the model's turn. */
export function templateFor(format, ending = "") {
  return [
    "{{ bos_token }}{% if tools %}Tools: {{ tools | tojson }}{% endif %}",
    "{% for message in messages %}<|im_start|>{{ message.role }}:",
    "{% if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>{% endif %}",
    "{{ message.content }}",
    "{% for each in message.tool_calls %}{% set call = each.function %}",
    SPELLINGS[format]?.past ?? "{{ call | tojson }}",
    "{% endfor %}<|im_end|>{% endfor %}<|im_start|>assistant:",
    ending,
  ].join("");
}
