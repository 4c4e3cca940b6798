import * as z from "zod";

// What Google refuses in a request. The fields are those of the types in `@google/genai`. The other
// rules and their wordings are from Google's documentation and from other projects' reports.

export const SKIP_SIGNATURE = "skip_thought_signature_validator";

const strict = (shape) => z.strictObject(shape).partial();
const object = z.record(z.string(), z.unknown());
const name = z.string().regex(/^[a-zA-Z_][\w.:-]{0,127}$/, "Invalid function name");
const inlineData = z.strictObject({ mimeType: z.string().min(1), data: z.base64() });
const int32 = z.int32();

const part = strict({
  text: z.string(),
  thought: z.boolean(),
  thoughtSignature: z.string(),
  inlineData,
  fileData: z.strictObject({ mimeType: z.string().min(1), fileUri: z.url() }),
  functionCall: strict({ id: z.string(), name, args: object }).required({ name: true }),
  functionResponse: strict({
    id: z.string(),
    name,
    response: object,
    parts: z.array(z.strictObject({ inlineData })),
  }).required({ name: true, response: true }),
  toolCall: object,
  toolResponse: object,
  executableCode: object,
  codeExecutionResult: object,
}).refine(({ thought: _, thoughtSignature, ...content }) => {
  return Object.keys(content).length === 1 && (content.text !== "" || thoughtSignature);
}, "required oneof field 'data' must have one initialized field");

const declaration = strict({
  name,
  description: z.string(),
  parametersJsonSchema: z.looseObject({ type: z.literal("object") }),
}).required({ name: true });

const request = strict({
  contents: z
    .array(z.strictObject({ role: z.enum(["user", "model"]), parts: z.array(part).min(1) }))
    .min(1),
  systemInstruction: z.strictObject({
    parts: z.array(z.strictObject({ text: z.string().min(1) })).min(1),
  }),
  tools: z.array(
    strict({ functionDeclarations: z.array(declaration).min(1), googleSearch: strict({}) }),
  ),
  toolConfig: strict({
    functionCallingConfig: strict({
      mode: z.enum(["AUTO", "ANY", "NONE", "VALIDATED"]),
      allowedFunctionNames: z.array(name),
    }),
    includeServerSideToolInvocations: z.boolean(),
  }),
  generationConfig: strict({
    maxOutputTokens: int32.positive(),
    temperature: z.number().min(0).max(2),
    topP: z.number().min(0).max(1),
    topK: z.number().positive(),
    seed: int32,
    stopSequences: z.array(z.string().min(1)),
    presencePenalty: z.number(),
    frequencyPenalty: z.number(),
    responseMimeType: z.enum(["text/plain", "application/json"]),
    responseJsonSchema: object,
    responseLogprobs: z.boolean(),
    logprobs: int32,
    thinkingConfig: strict({
      includeThoughts: z.boolean(),
      thinkingBudget: int32,
      thinkingLevel: z.enum(["MINIMAL", "LOW", "MEDIUM", "HIGH", "XHIGH"]),
    }),
  }),
  safetySettings: z.array(object),
  serviceTier: z.enum(["flex", "standard", "priority"]),
  continuationToken: z.string(),
}).required({ contents: true });

const partsWith = (field, content) => content?.parts.flatMap((each) => each[field] ?? []) ?? [];

function* turnProblems({ contents }, { isVertex, generation }) {
  if (contents.at(-1).role === "model")
    yield "Requests ending with a model turn are not supported.";

  for (const [at, content] of contents.entries()) {
    const before = contents[at - 1];
    const calls = partsWith("functionCall", content);
    const results = partsWith("functionResponse", content);
    const asked = partsWith("functionCall", before);

    if (calls.length > 0 && (content.role !== "model" || before?.role !== "user")) {
      yield "Please ensure that function call turn comes immediately after a user turn or after a function response turn.";
    }
    if (
      results.length !== asked.length ||
      (results.length > 0 && results.length !== content.parts.length)
    ) {
      yield "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.";
    }
    if (
      results.some(({ id, name }, index) => id !== asked[index]?.id || name !== asked[index]?.name)
    ) {
      yield "A function response must have the name and the id of its function call.";
    }
    if (isVertex && calls.some(({ id }) => id)) {
      yield `Invalid JSON payload received. Unknown name "id" at 'contents[${at}].parts[0].function_call': Cannot find field.`;
    }
    if (generation < 3 && results.some(({ parts }) => parts)) {
      yield "Multimodal function responses are not supported for this model.";
    }
    if (results.some(({ response }) => JSON.stringify(response).includes('"$ref":'))) {
      yield "The referenced name in function_response.response does not match to a display_name in the function_response.parts.";
    }
  }
}

function* signatureProblems({ contents }, { generation, hasIssued }) {
  const signatures = contents.flatMap((content) => partsWith("thoughtSignature", content));
  if (signatures.some((each) => each !== SKIP_SIGNATURE && !hasIssued(each))) {
    yield "Corrupted thought signature.";
  }

  // Only the steps since the user's last text are checked, and of each only the first call.
  const start = contents.findLastIndex(
    (each) => each.role === "user" && partsWith("text", each).length > 0,
  );
  const firstCalls = contents
    .slice(start + 1)
    .flatMap(({ parts }) => parts.find((each) => each.functionCall) ?? []);
  if (generation >= 3 && firstCalls.some((each) => !each.thoughtSignature)) {
    yield "Function call is missing a thought_signature in functionCall parts.";
  }
}

function* toolProblems({ tools = [], toolConfig, generationConfig }, { isVertex, generation }) {
  const declared = tools
    .flatMap((tool) => tool.functionDeclarations ?? [])
    .map((each) => each.name);
  const { mode, allowedFunctionNames: allowed } = toolConfig?.functionCallingConfig ?? {};
  const showsSearches = toolConfig?.includeServerSideToolInvocations;
  const isMixed = declared.length > 0 && tools.some((tool) => tool.googleSearch);

  if (new Set(declared).size < declared.length) yield "Duplicate function declaration found.";
  if (mode && declared.length === 0)
    yield "Function calling config is set without function_declarations.";
  if (
    allowed &&
    (!["ANY", "VALIDATED"].includes(mode) || allowed.some((each) => !declared.includes(each)))
  ) {
    yield "allowed_function_names must be declared, and needs the mode ANY or VALIDATED.";
  }
  if (isVertex && showsSearches)
    yield 'Unknown name "includeServerSideToolInvocations": Cannot find field.';
  if (isMixed && generation < 3) yield "Tool use with function calling is unsupported";
  if (isMixed && !isVertex && !showsSearches) {
    yield "Please enable tool_config.include_server_side_tool_invocations to use Built-in tools with Function calling.";
  }
  if (
    generationConfig?.responseMimeType &&
    (mode === "ANY" || (generation < 3 && tools.length > 0))
  ) {
    yield "Function calling with a response mime type: 'application/json' is unsupported";
  }
}

function* configProblems({ generationConfig: config = {} }, { generation, model }) {
  const {
    thinkingLevel: level,
    thinkingBudget: budget,
    includeThoughts,
  } = config.thinkingConfig ?? {};
  const isPro = model.includes("-pro");

  if (config.responseJsonSchema && !config.responseMimeType)
    yield "A schema needs a response_mime_type.";
  if (config.maxOutputTokens > 65_536) {
    yield `Unable to submit request because it has a maxOutputTokens value of ${config.maxOutputTokens} but the supported range is from 1 (inclusive) to 65537 (exclusive). Update the value and try again.`;
  }
  if (config.thinkingConfig && generation < 2.5)
    yield "Unable to submit request because thinking is not supported by this model.";
  if (level && budget !== undefined)
    yield "You can only set only one of thinking budget and thinking level.";
  if (level && generation < 3) yield "Thinking level is not supported for this model.";
  if (level === "XHIGH" || (level === "MINIMAL" && isPro)) {
    yield `Thinking level ${level} is not supported for this model. Please retry with other thinking level.`;
  }
  if (budget === 0 && isPro) yield "Budget 0 is invalid. This model only works in thinking mode.";
  if (budget === 0 && includeThoughts)
    yield "Thinking_config.include_thoughts is only enabled when thinking is enabled.";
}

/**
 * Returns the message with which Google would refuse a body, if any. `service` has the `model`, its
 * `generation`, `isVertex`, and `hasIssued`, which tells whether a signature is this model's own.
 */
export function refusalOf(body, service) {
  const [issue] = request.safeParse(body).error?.issues ?? [];
  if (issue) return `Invalid JSON payload received. ${issue.message} at '${issue.path.join(".")}'.`;

  const rules = [turnProblems, signatureProblems, toolProblems, configProblems];
  return rules.flatMap((problemsOf) => [...problemsOf(body, service)])[0];
}
