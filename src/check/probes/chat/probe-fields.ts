import type { JsonObject } from "../../../base/json.ts";
import { GREETING, ONE_CITY, TOOLS } from "../prompts.ts";
import { conclusive, type Verdict } from "../session.ts";
import type { ChatClient } from "./chat-client.ts";

interface OptionProbe {
  /** The Chat Completions fields that the request is rendered to. */
  fields: string[];
  request: JsonObject;
  /**
   * What the profile should do if the engine refuses the fields. "omit" is only for a field that
   * does not change the answer, or that Callsign enforces itself.
   */
  rule: "omit" | "refuse";
}

function same(field: string, value: unknown, rule: OptionProbe["rule"] = "refuse"): OptionProbe {
  return { fields: [field], request: { [field]: value }, rule };
}

/**
 * Each option has its most common value, so that a refusal is about the field and not the value.
 */
const PLAIN_OPTIONS: OptionProbe[] = [
  same("temperature", 1),
  same("top_p", 1),
  same("presence_penalty", 0),
  same("frequency_penalty", 0),
  same("seed", 7),
  same("stop", ["THE END"]),
  same("top_k", 40),
  same("min_p", 0.05),
  same("repetition_penalty", 1),
  same("chat_template_kwargs", {}),
  { fields: ["logprobs", "top_logprobs"], request: { top_logprobs: 1 }, rule: "refuse" },
  { fields: ["reasoning_effort"], request: { reasoning: { effort: "high" } }, rule: "refuse" },
  { fields: ["verbosity"], request: { text: { verbosity: "medium" } }, rule: "omit" },
];

const TOOL_OPTIONS = [
  same("parallel_tool_calls", true, "omit"),
  same("tool_choice", "required", "omit"),
];

export async function probeFields(client: ChatClient, acceptsTools: boolean): Promise<Verdict> {
  const refused = await findRefused(client, { input: GREETING }, PLAIN_OPTIONS);
  if (acceptsTools) {
    refused.push(...(await findRefused(client, { input: ONE_CITY, tools: TOOLS }, TOOL_OPTIONS)));
  }
  return conclusive(refused.length > 0 ? `it refuses ${refused.join(", ")}` : "it refuses none");
}

/**
 * Returns the fields that the engine refuses. Tries all the options in one request, and one by one
 * only if that request fails.
 */
async function findRefused(client: ChatClient, base: JsonObject, options: OptionProbe[]) {
  const { settings } = client;
  const rules = settings.profile.fields;
  const sent = options.filter(({ fields }) =>
    fields.every((field) => rules[field] !== "omit" && rules[field] !== "refuse"),
  );

  const all = {
    ...base,
    ...Object.fromEntries(sent.flatMap(({ request }) => Object.entries(request))),
  };
  if ((await client.attempt(all)).completion) return [];
  client.expectServed("a request without options", await client.attempt(base));

  const refused: string[] = [];
  for (const { fields, request, rule } of sent) {
    const { error, errorText } = await client.attempt({ ...base, ...request });
    if (error?.kind !== "upstreamRefused") continue;

    refused.push(...fields);
    const changes = Object.fromEntries(fields.map((field) => [field, rule]));
    settings.addQuirks({ fields: changes }, `A request with it got: ${errorText}`);
  }
  return refused;
}
