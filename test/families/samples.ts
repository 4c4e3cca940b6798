/**
 * How each model family writes calls. A call is a pair: `[name, arguments]`.
 * `WRITERS[family](calls)` is the reply that makes them, without reasoning or an end of turn.
 */

/** JSON with a space after each comma and colon, as chat templates write it. */
const json = (value) => literal(value, JSON.stringify);

function literal(value, scalar, assign = ": ", comma = ", ", key = scalar) {
  const inner = (each) => literal(each, scalar, assign, comma, key);
  if (Array.isArray(value)) return `[${value.map(inner).join(comma)}]`;
  if (typeof value !== "object" || value === null) return scalar(value);
  return `{${members(value, (name, each) => key(name) + assign + inner(each), comma)}}`;
}

const members = (args, write, between = "") =>
  Object.entries(args)
    .map(([key, value]) => write(key, value))
    .join(between);

const each =
  (write, between = "") =>
  (calls) =>
    calls.map(([name, args], index) => write(name, args, index)).join(between);

const around = (before, write, after) => (calls) => before + write(calls) + after;

/** In the XML-like syntaxes a string is written as it is, and any other value as JSON. */
const plain = (value) => (typeof value === "string" ? value : json(value));

const jsonCall = (name, args) => json({ name, arguments: args });
const jsonList = around("[", each(jsonCall, ", "), "]");
const hermes = each((name, args) => `<tool_call>\n${jsonCall(name, args)}\n</tool_call>`, "\n");

const functionElements = (tag) =>
  each((name, args) => {
    const inside = members(
      args,
      (key, value) => `<parameter=${key}>\n${plain(value)}\n</parameter>\n`,
    );
    return `<${tag}>\n<function=${name}>\n${inside}</function>\n</${tag}>`;
  }, "\n");

const glm = (gap) =>
  each((name, args) => {
    const pair = (key, value) =>
      `<arg_key>${key}</arg_key>${gap}<arg_value>${plain(value)}</arg_value>${gap}`;
    return `<tool_call>${name}${gap}${members(args, pair)}</tool_call>`;
  }, gap);

function invoke(prefix, name, args, attribute = (_value) => "") {
  const parameter = (key, value) =>
    `<${prefix}parameter name="${key}"${attribute(value)}>${plain(value)}</${prefix}parameter>\n`;
  return `<${prefix}invoke name="${name}">\n${members(args, parameter)}</${prefix}invoke>`;
}

const dsml = (block) =>
  around(
    `<｜DSML｜${block}>\n`,
    each(
      (name, args) =>
        invoke("｜DSML｜", name, args, (value) => ` string="${typeof value === "string"}"`),
      "\n",
    ),
    `\n</｜DSML｜${block}>`,
  );

const deepseek = (write, between) =>
  around(
    "<｜tool▁calls▁begin｜>",
    each(
      (name, args) => `<｜tool▁call▁begin｜>${write(name, json(args))}<｜tool▁call▁end｜>`,
      between,
    ),
    "<｜tool▁calls▁end｜>",
  );

const PYTHON_WORDS = { true: "True", false: "False", null: "None" };
const pythonScalar = (value) => PYTHON_WORDS[JSON.stringify(value)] ?? JSON.stringify(value);
const python = around(
  "[",
  each(
    (name, args) =>
      `${name}(${members(args, (key, value) => `${key}=${literal(value, pythonScalar)}`, ", ")})`,
    ", ",
  ),
  "]",
);

const gemmaScalar = (value) => (typeof value === "string" ? `<|"|>${value}<|"|>` : json(value));

export const WRITERS = {
  hermes,
  granite4: hermes,
  qwen3_coder: functionElements("tool_call"),
  seed_oss: functionElements("seed:tool_call"),
  llama3_json: each((name, parameters) => json({ name, parameters }), "; "),
  mistral: each((name, args) => `[TOOL_CALLS]${name}[ARGS]${json(args)}`),
  glm45: glm("\n"),
  glm47: glm(""),
  deepseek_v3: deepseek(
    (name, args) => `function<｜tool▁sep｜>${name}\n\`\`\`json\n${args}\n\`\`\``,
    "\n",
  ),
  deepseek_v31: deepseek((name, args) => `${name}<｜tool▁sep｜>${args}`, ""),
  deepseek_v32: dsml("function_calls"),
  deepseek_v4: dsml("tool_calls"),
  kimi_k2: around(
    "<|tool_calls_section_begin|>",
    each(
      (name, args, index) =>
        `<|tool_call_begin|>functions.${name}:${index}<|tool_call_argument_begin|>${json(args)}<|tool_call_end|>`,
    ),
    "<|tool_calls_section_end|>",
  ),
  minimax_m2: around(
    "<minimax:tool_call>\n",
    each((name, args) => invoke("", name, args), "\n"),
    "\n</minimax:tool_call>",
  ),
  gemma4: each(
    (name, args) =>
      `<|tool_call>call:${name}${literal(args, gemmaScalar, ":", ",", String)}<tool_call|>`,
  ),
  pythonic: python,
  lfm2: around("<|tool_call_start|>", python, "<|tool_call_end|>"),
  step3: around(
    "<｜tool_calls_begin｜>",
    each(
      (name, args) =>
        `<｜tool_call_begin｜>function<｜tool_sep｜>${invoke("steptml:", name, args)}<｜tool_call_end｜>`,
    ),
    "<｜tool_calls_end｜>",
  ),
  cohere: around(
    "<|START_ACTION|>[\n",
    each(
      (tool_name, parameters, index) =>
        `    ${json({ tool_call_id: `${index}`, tool_name, parameters })}`,
      ",\n",
    ),
    "\n]<|END_ACTION|>",
  ),
  granite: around("<|tool_call|>", jsonList, ""),
  "granite-20b-fc": each((name, args) => `<function_call> ${jsonCall(name, args)}`, " "),
};

const tool = (name, properties) => ({
  type: "function",
  name,
  parameters: { type: "object", properties },
});

export const TOOLS = [
  tool("look", { q: { type: "string" } }),
  tool("now", {}),
  tool("edit_file", {
    path: { type: "string" },
    text: { type: "string" },
    line: { type: "integer" },
    ratio: { type: "number" },
    force: { type: "boolean" },
    tags: { type: "array", items: { type: "string" } },
    options: { type: "object" },
  }),
];

const PEARS = ["look", { q: "pears" }];
const PLUMS = ["look", { q: "Röm 🌞 plums" }];
const NOW = ["now", {}];

/** The calls that every family's samples make. */
export const CALLS = {
  "one call": [PEARS],
  "no arguments": [NOW],
  "several calls": [PEARS, NOW, PLUMS],
  "values of every type": [
    [
      "edit_file",
      {
        path: "007",
        line: 12,
        ratio: -0.5,
        force: true,
        tags: ["a", "b c"],
        options: { deep: { list: [1, null] } },
      },
    ],
  ],
  "code in a string": [
    ["edit_file", { path: "a.ts", text: "if (a < b) {\n\tsay(\"}]\", '\\n');\n}\n```\n[x](y)" }],
  ],
};

/** Other ways in which a family's models or templates write calls. */
const VARIANTS = [
  ["mistral", "a JSON list", `[TOOL_CALLS]${jsonList([PEARS, NOW])}`, [PEARS, NOW]],
  ["mistral", "a call's id", '[TOOL_CALLS]look[CALL_ID]a1b2c3d4e[ARGS]{"q": "pears"}', [PEARS]],
  ["mistral", "no tag before the arguments", '[TOOL_CALLS]look{"q": "pears"}', [PEARS]],
  ["llama3_json", "its tag", `<|python_tag|>${WRITERS.llama3_json([PEARS])}`, [PEARS]],
  ["granite", "the tag of 3.1", `<tool_call>${jsonList([PEARS, NOW])}`, [PEARS, NOW]],
  ["pythonic", "its tags", `<|python_start|>${python([PEARS])}<|python_end|>`, [PEARS]],
  ["pythonic", "single quotes", "[look(q='pears'), now()]", [PEARS, NOW]],
  ["lfm2", "JSON", `<|tool_call_start|>${jsonList([PEARS])}<|tool_call_end|>`, [PEARS]],
  [
    "deepseek_v32",
    "JSON",
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="look">\n{"q": "pears"}\n</｜DSML｜invoke>\n</｜DSML｜function_calls>',
    [PEARS],
  ],
  [
    "kimi_k2",
    "an id without its prefix",
    WRITERS.kimi_k2([PEARS]).replace("functions.", ""),
    [PEARS],
  ],
  ["minimax_m2", "names without quotes", WRITERS.minimax_m2([PEARS]).replaceAll('"', ""), [PEARS]],
];

/** Every sample: `{ family, title, text, tools, calls }`. */
export const SAMPLES = [
  ...Object.entries(WRITERS).flatMap(([family, write]) =>
    Object.entries(CALLS).map(([title, calls]) => [family, title, write(calls), calls]),
  ),
  ...VARIANTS,
].map(([family, title, text, calls]) => ({ family, title, text, tools: TOOLS, calls }));
