// What Anthropic's API refuses. The fields are those of the types in @anthropic-ai/sdk 1.25.0. The
// other rules and their wordings come from Anthropic's documentation and from clients' bug reports.

const FIELDS = [
  ...["model", "messages", "max_tokens", "system", "stream", "tools", "tool_choice", "thinking"],
  ...["output_config", "stop_sequences", "metadata", "cache_control", "service_tier", "container"],
  ...["temperature", "top_p", "top_k", "speed", "inference_geo"],
];
const BETA_FIELDS = ["context_management", "diagnostics"];

const BLOCK_FIELDS = {
  text: ["text", "citations", "cache_control"],
  image: ["source", "cache_control"],
  document: ["source", "title", "context", "citations", "cache_control"],
  search_result: ["source", "title", "content", "citations", "cache_control"],
  thinking: ["thinking", "signature"],
  redacted_thinking: ["data"],
  tool_use: ["id", "name", "input", "caller", "cache_control"],
  tool_result: ["tool_use_id", "content", "is_error", "cache_control"],
  tool_reference: ["tool_name", "cache_control"],
  server_tool_use: ["id", "name", "input", "caller", "cache_control"],
  container_upload: ["file_id", "cache_control"],
  compaction: ["content", "encrypted_content", "cache_control"],
};
const SERVER_RESULT_FIELDS = ["tool_use_id", "content", "caller", "cache_control"];
const TOOL_FIELDS = [
  ...["type", "name", "description", "input_schema", "strict", "cache_control"],
  ...["defer_loading", "input_examples", "eager_input_streaming", "allowed_callers"],
];
const ENFORCED_KEYWORDS = [
  ...["type", "properties", "required", "additionalProperties", "items", "anyOf", "allOf", "enum"],
  ...["const", "$ref", "$defs", "definitions", "description", "title", "format", "default"],
];
const IMAGE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];

class Refusal extends Error {}

function demand(holds, message) {
  if (!holds) throw new Refusal(message);
}

function demandOnly(object, allowed, path) {
  const extra = Object.keys(object).find((name) => !allowed.includes(name));
  demand(!extra, `${path}${extra}: Extra inputs are not permitted`);
}

export const blocksOf = ({ content = [] }) =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

export const isThinking = ({ type }) => type === "thinking" || type === "redacted_thinking";

/**
 * Returns the message of the 400 that Anthropic would answer, if any. `model` says what the model
 * takes, and `isSigned(block, index)` whether a thinking block is its own, in its own conversation.
 */
export function refusalOf(body, headers, model, isSigned) {
  try {
    demandOnly(body, headers["anthropic-beta"] ? [...FIELDS, ...BETA_FIELDS] : FIELDS, "");
    checkMessages(body, isSigned);
    checkOptions(body, model);
    for (const [index, tool] of (body.tools ?? []).entries())
      checkTool(tool, `tools.${index}.custom`);

    const names = (body.tools ?? []).map(({ name }) => name);
    demand(new Set(names).size === names.length, "tools: Tool names must be unique.");
    demand(
      !body.metadata?.user_id?.includes("@"),
      "metadata.user_id: user_id appears to contain an email address.",
    );

    const marks = JSON.stringify(body).split('"cache_control":{').length - 1;
    demand(marks <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

function checkMessages({ messages, system }, isSigned) {
  demand(messages, "messages: Field required");
  demand(messages[0]?.role === "user", 'messages: first message must use the "user" role');
  for (const block of blocksOf({ content: system })) checkBlock(block, "system");
  const ids = new Set();

  for (const [at, message] of messages.entries()) {
    const [blocks, path] = [blocksOf(message), `messages.${at}`];
    demand(["user", "assistant"].includes(message.role), `${path}.role: Unexpected role`);
    demand(blocks.length > 0, `${path}: all messages must have non-empty content`);
    demand(
      !isThinking(blocks.at(-1)),
      `${path}: The final block in an assistant message cannot be \`thinking\`.`,
    );

    demand(
      blocks.some(({ text }) => text?.trim() !== ""),
      "messages: text content blocks must contain non-whitespace text",
    );

    const calls = blocks.filter(({ type }) => type === "tool_use");
    const results = blocksOf(messages[at + 1] ?? {}).slice(0, calls.length);
    const isAnswered = calls.every(({ id }) =>
      results.some(({ tool_use_id }) => tool_use_id === id),
    );
    demand(
      isAnswered && (calls.length === 0 || blocks.at(-1) === calls.at(-1)),
      `${path}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after`,
    );

    for (const [index, block] of blocks.entries()) {
      const here = `${path}.content.${index}`;
      checkBlock(block, here);
      demand(!block.id || !ids.has(block.id), `${here}: \`tool_use\` ids must be unique`);
      ids.add(block.id);
      if (isThinking(block))
        demand(isSigned(block, at), `${here}: Invalid \`signature\` in \`thinking\` block`);
      if (!block.tool_use_id) continue;
      const before = block.type === "tool_result" ? messages.slice(at - 1, at) : messages;
      const hasCall = before.flatMap(blocksOf).some(({ id }) => id === block.tool_use_id);
      demand(hasCall, `${here}: unexpected \`tool_use_id\` found in \`${block.type}\` blocks`);
    }
  }
}

function checkBlock(block, path) {
  const { type, text, id, input, source } = block;
  const fields = BLOCK_FIELDS[type] ?? (type.endsWith("_tool_result") && SERVER_RESULT_FIELDS);
  demand(fields, `${path}: Input tag '${type}' does not match any of the expected tags`);
  demandOnly(block, ["type", ...fields], `${path}.${type}.`);

  if (type === "text") demand(text, "messages: text content blocks must be non-empty");
  if (type === "tool_use") {
    demand(
      /^[\w-]+$/.test(id),
      `${path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`,
    );
    demand(
      input?.constructor === Object,
      `${path}.tool_use.input: Input should be a valid dictionary`,
    );
  }
  if (source?.type === "base64") {
    const types = type === "image" ? IMAGE_TYPES : ["application/pdf"];
    demand(
      types.includes(source.media_type),
      `${path}.${type}.source.base64.media_type: Input should be '${types[0]}'`,
    );
  }
  if (type === "tool_result")
    for (const each of blocksOf(block)) checkBlock(each, `${path}.tool_result`);
  for (const each of type === "web_search_tool_result" ? [block.content].flat() : []) {
    demand(
      !each.encrypted_content?.startsWith("text:"),
      `${path}: Invalid \`encrypted_content\` in \`search_result\` block`,
    );
  }
  for (const { encrypted_index } of type === "text" ? (block.citations ?? []) : []) {
    demand(
      encrypted_index !== "",
      `${path}: Invalid \`encrypted_index\` in \`web_search_result_location\``,
    );
  }
}

function checkOptions(body, model) {
  const {
    thinking,
    max_tokens,
    messages,
    tool_choice,
    output_config: { effort, format } = {},
  } = body;
  demand(
    !(max_tokens > model.maxTokens),
    `max_tokens: ${max_tokens} > ${model.maxTokens}, which is the maximum allowed number of output tokens for ${body.model}`,
  );
  for (const name of ["temperature", "top_p", "top_k"]) {
    demand(!(name in body), `\`${name}\` is deprecated for this model.`);
  }
  for (const each of body.stop_sequences ?? []) {
    demand(each.trim(), "stop_sequences: each stop sequence must contain non-whitespace");
  }
  demand(!tool_choice || body.tools, "`tool_choice` may only be specified while providing tools.");
  demand(
    messages.at(-1).role === "user" ||
      model.takesPrefill ||
      blocksOf(messages.at(-1)).at(-1).type !== "text",
    "This model does not support assistant message prefill. The conversation must end with a user message.",
  );
  if (format) checkEnforced(format.schema, "output_config.format.schema");

  const takes = !thinking || model.thinking.includes(thinking.type);
  demand(takes || thinking.type !== "adaptive", "adaptive thinking is not supported on this model");
  demand(takes, `"thinking.type.${thinking?.type}" is not supported for this model.`);
  demand(!effort || model.efforts.length > 0, "This model does not support the effort parameter.");
  demand(
    !effort || model.efforts.includes(effort),
    `This model does not support effort level '${effort}'. Supported levels: ${model.efforts.toSorted().join(", ")}.`,
  );

  const thinks = thinking && thinking.type !== "disabled";
  const clears = body.context_management?.edits.some(({ type }) =>
    type.startsWith("clear_thinking"),
  );
  demand(
    thinks || !clears,
    "`clear_thinking_20251015` strategy requires `thinking` to be enabled or adaptive",
  );
  demand(
    !thinks || !["any", "tool"].includes(tool_choice?.type),
    "Thinking may not be enabled when tool_choice forces tool use.",
  );
  if (thinking?.type !== "enabled") return;

  demand(
    thinking.budget_tokens >= 1024,
    "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024",
  );
  demand(
    !(thinking.budget_tokens >= max_tokens),
    "`max_tokens` must be greater than `thinking.budget_tokens`.",
  );
  const asked = messages.findLastIndex(
    (each) => each.role === "user" && blocksOf(each)[0].type !== "tool_result",
  );
  const [first] = blocksOf(messages[asked + 1] ?? {});
  demand(
    !first || isThinking(first),
    "When `thinking` is enabled, a final `assistant` message must start with a thinking block.",
  );
}

function checkTool(tool, path) {
  demand(
    /^[\w-]{1,128}$/.test(tool.name),
    `${path}.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`,
  );
  if (tool.type && tool.type !== "custom") return;
  demandOnly(tool, TOOL_FIELDS, `${path}.`);

  const { type, oneOf, allOf, anyOf } = tool.input_schema;
  demand(type === "object", `${path}.input_schema.type: Input should be 'object'`);
  demand(
    !(oneOf ?? allOf ?? anyOf),
    `${path}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`,
  );
  if (tool.strict) checkEnforced(tool.input_schema, path);
}

function checkEnforced(schema, path, definition) {
  const extra = Object.keys(schema).find((key) => !ENFORCED_KEYWORDS.includes(key));
  demand(!extra, `${path}: For '${schema.type}' type, property '${extra}' is not supported`);
  demand(
    schema.type !== "object" || schema.additionalProperties === false,
    `${path}: For 'object' type, 'additionalProperties' must be explicitly set to false`,
  );
  demand(
    !definition || schema.$ref !== `#/$defs/${definition}`,
    `${path}: Circular reference detected in schema definitions. Self-referencing definitions are not supported.`,
  );

  const children = [Object.values(schema.properties ?? {}), schema.items ?? [], schema.anyOf ?? []];
  for (const child of children.flat()) checkEnforced(child, path, definition);
  for (const [name, child] of Object.entries(schema.$defs ?? {})) checkEnforced(child, path, name);
}
