import type { JsonObject } from "../../../base/json.ts";
import { GREETING, ONE_CITY, TOOLS } from "../prompts.ts";
import { shown, type Verdict } from "../session.ts";
import type { ChatClient } from "./chat-client.ts";

interface Option {
  /** The fields that an engine gets for it. */
  fields: string[];
  request: JsonObject;
  /** A field is omitted only where the answer is the same without it, or Callsign enforces it. */
  rule: "omit" | "refuse";
}

function same(field: string, value: unknown, rule: Option["rule"] = "refuse"): Option {
  return { fields: [field], request: { [field]: value }, rule };
}

/** The values are each option's most usual, so that a refusal is of the field. */
const PLAIN_OPTIONS: Option[] = [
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

export async function probeFields(client: ChatClient, takesTools: boolean): Promise<Verdict> {
  const refused = await findRefused(client, { input: GREETING }, PLAIN_OPTIONS);
  if (takesTools) {
    refused.push(...(await findRefused(client, { input: ONE_CITY, tools: TOOLS }, TOOL_OPTIONS)));
  }
  return shown(refused.length > 0 ? `it refuses ${refused.join(", ")}` : "it refuses none");
}

/** Tries the options all at once, and one by one only if that is refused. */
async function findRefused(client: ChatClient, base: JsonObject, options: Option[]) {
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
    const { error, trouble } = await client.attempt({ ...base, ...request });
    if (error?.kind !== "upstreamRefused") continue;

    refused.push(...fields);
    const changes = Object.fromEntries(fields.map((field) => [field, rule]));
    settings.need({ fields: changes }, `A request with it got: ${trouble}`);
  }
  return refused;
}
