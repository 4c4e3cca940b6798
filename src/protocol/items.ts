import * as z from "zod";
import { isJsonObject, type JsonObject } from "../base/json.ts";
import { dispatch, listOf, optional, typeOf } from "../base/zod-schemas.ts";
import { type ContentPart, contentParts, textOrParts } from "./content.ts";
import { mintItemId } from "./ids.ts";
import type { CallType, KnownItemType, OutputType } from "./item-kinds.ts";
import { isCallType, isKnownItemType, isOutputType, kindOf, needsCallId } from "./item-kinds.ts";
import { configurationFields } from "./output-options.ts";
import { tools, withoutCredentials } from "./tools.ts";

// Items are parsed loosely: fields that Callsign does not know are stored and listed as they came.

/** Other providers issue far longer ids than OpenAI does, and clients replay them. */
export const clientId = z
  .string()
  .min(1)
  .max(1024)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, "expected an id without control characters");

function itemId(type: string) {
  return optional(z.literal("").or(clientId)).transform((id) => id || mintItemId(type));
}

const itemStatus = z.enum(["in_progress", "completed", "incomplete"]);
const settledStatus = optional(itemStatus).transform((status) => status ?? "completed");

const message = z
  .looseObject({
    type: z.unknown().default("message"),
    id: itemId("message"),
    role: z.enum(["user", "assistant", "system", "developer"]),
    content: textOrParts,
    status: settledStatus,
    phase: optional(z.string()),
  })
  .transform((item) => {
    const { role, content } = item;
    const parts = typeof content === "string" ? [textPart(role, content)] : content;
    return Object.assign(item, { type: "message" as const, content: parts });
  });

export function textPart(role: string, text: string): ContentPart {
  return role === "assistant"
    ? { type: "output_text", text, annotations: [], logprobs: [] }
    : { type: "input_text", text };
}

const reasoningParts = optional(listOf(z.looseObject({ type: z.string(), text: z.string() })));

const reasoning = z.looseObject({
  type: z.literal("reasoning"),
  id: itemId("reasoning"),
  summary: reasoningParts.transform((parts) => parts ?? []),
  content: reasoningParts,
  encrypted_content: optional(z.string()),
  status: optional(itemStatus),
});

const functionCall = z.looseObject({
  type: z.string().transform(() => "function_call" as const),
  id: itemId("function_call"),
  call_id: clientId,
  name: z.string().min(1),
  namespace: optional(z.string()),
  arguments: z.string(),
  status: settledStatus,
});

const functionCallOutput = z.looseObject({
  type: z.literal("function_call_output"),
  id: itemId("function_call_output"),
  call_id: clientId,
  output: textOrParts,
  status: settledStatus,
});

/** The output of a tool that the model never called. Codex sends a scheduled prompt as one. */
const standaloneOutput = functionCallOutput.extend({
  call_id: optional(z.undefined()),
  name: z.string().min(1),
  namespace: optional(z.string()),
});

/** What one agent says to another, such as a sub-agent's task or its answer. */
const agentMessage = z.looseObject({
  type: z.literal("agent_message"),
  id: itemId("agent_message"),
  author: z.string(),
  recipient: z.string(),
  content: contentParts,
});

const customToolCall = functionCall.omit({ arguments: true }).extend({
  type: z.literal("custom_tool_call"),
  id: itemId("custom_tool_call"),
  input: z.string(),
});

const customToolCallOutput = functionCallOutput.extend({
  type: z.literal("custom_tool_call_output"),
  id: itemId("custom_tool_call_output"),
});

const itemReference = z
  .object({ id: clientId })
  .transform(({ id }) => ({ type: "item_reference" as const, id }));

/** An unknown type with such a name is accepted even without an id. */
const PLAUSIBLE_TYPE = /_call$|_output$|^mcp_|^compaction|:/;

/** Checks the `type` of an item that has no schema of its own. */
export function otherItemType(isAccepted: (type: string) => boolean, message: string) {
  return z.custom<OtherItemType>((type) => typeof type === "string" && isAccepted(type), message);
}

const otherFields = z.looseObject({
  type: otherItemType(
    (type) => isKnownItemType(type) || PLAUSIBLE_TYPE.test(type),
    "expected an item type such as 'message', 'function_call' or 'function_call_output'",
  ),
  id: optional(clientId),
});

function withId(item: z.output<typeof otherFields>): OtherItem {
  return { ...item, id: item.id ?? mintItemId(item.type) };
}

const otherItem = otherFields.transform(withId);
const unlistedItem = otherFields
  .extend({ type: otherItemType(Boolean, "expected an item type") })
  .transform(withId);
const configurationUpdate = otherFields.extend(configurationFields.shape).transform(withId);
const otherCallOrOutput = otherFields.extend({ call_id: clientId }).transform(withId);
const approvalResponse = otherFields
  .extend({ approval_request_id: z.string(), approve: z.boolean(), reason: z.string().nullish() })
  .transform(withId);
const toolCarrier = otherFields
  .extend({ tools: tools.transform((list) => list.map(withoutCredentials)) })
  .transform(withId);

const inputItem = dispatch((value) => {
  const type = typeOf(value) ?? impliedType(value);
  switch (type) {
    case "message":
      return message;
    case "reasoning":
      return reasoning;
    case "function_call":
    case "function_tool_call":
      return functionCall;
    case "function_call_output":
      return namesOnlyItsTool(value) ? standaloneOutput : functionCallOutput;
    case "agent_message":
      return agentMessage;
    case "custom_tool_call":
      return customToolCall;
    case "custom_tool_call_output":
      return customToolCallOutput;
    case "item_reference":
      return itemReference;
    case "additional_tools":
    case "tool_search_output":
      return toolCarrier;
    case "mcp_approval_response":
      return approvalResponse;
    case "configuration_update":
      return configurationUpdate;
    default:
      if (needsCallId(type)) return otherCallOrOutput;
      return mayBeReplayed(value) ? unlistedItem : otherItem;
  }
});

function namesOnlyItsTool(value: unknown): boolean {
  return isJsonObject(value) && (value.call_id ?? undefined) === undefined && Boolean(value.name);
}

/**
 * An upstream may emit an item of any type, and a client may send that back, with its id. An item of
 * an unknown type that lacks an id, or has a client's role and content, is more likely a typing mistake.
 */
function mayBeReplayed(value: unknown): boolean {
  if (!isJsonObject(value) || !value.id) return false;
  return (value.role ?? "assistant") === "assistant" || !("content" in value);
}

function impliedType(value: unknown): string | undefined {
  if (!isJsonObject(value) || "call_id" in value) return undefined;
  return "id" in value && !("role" in value) && !("content" in value)
    ? "item_reference"
    : "message";
}

/** The parsed items that came without an id. A copy of such an item is not among them. */
const WITHOUT_ID = new WeakSet<object>();

export const inputItems = listOf(inputItem, (item, given) => {
  if (isJsonObject(given) && !given.id) WITHOUT_ID.add(item);
});

/** Whether this object was given its id when its request was parsed. */
export const cameWithoutId = (item: InputItem | undefined) =>
  item !== undefined && WITHOUT_ID.has(item);

export type ItemStatus = z.output<typeof itemStatus>;
export type Message = z.output<typeof message> & JsonObject;
export type Reasoning = z.output<typeof reasoning>;
export type FunctionCall = z.output<typeof functionCall>;
export type FunctionCallOutput = z.output<typeof functionCallOutput>;
export type StandaloneOutput = z.output<typeof standaloneOutput>;
export type AgentMessage = z.output<typeof agentMessage>;
type CustomToolCall = z.output<typeof customToolCall>;
type CustomToolCallOutput = z.output<typeof customToolCallOutput>;

type TypeWithSchema = (
  | Message
  | Reasoning
  | FunctionCall
  | FunctionCallOutput
  | AgentMessage
  | CustomToolCall
  | CustomToolCallOutput
)["type"];

/**
 * The types in `ITEM_KINDS` that have no schema above, and extensions named `vendor:name`. The
 * compiler cannot express "any other name", so a type that is newer than that table is treated
 * like an extension.
 */
export type OtherItemType = Exclude<KnownItemType, TypeWithSchema> | `${string}:${string}`;

/** An item whose fields are stored and passed on unchecked, so each is checked where it is read. */
export interface OtherItem {
  type: OtherItemType;
  id: string;
  [field: string]: unknown;
}

export type Item =
  | Message
  | Reasoning
  | FunctionCall
  | FunctionCallOutput
  | StandaloneOutput
  | AgentMessage
  | CustomToolCall
  | CustomToolCallOutput
  | OtherItem;
export type InputItem = Item | z.output<typeof itemReference>;

export type Call = FunctionCall | CustomToolCall | BuiltInCall;
export type CallOutput = FunctionCallOutput | CustomToolCallOutput | BuiltInOutput;

/** A call to a tool that OpenAI defines and the client runs, such as `shell`. */
export interface BuiltInCall extends OtherItem {
  type: Extract<OtherItemType, CallType>;
  call_id: string;
}

export interface BuiltInOutput extends OtherItem {
  type: Extract<OtherItemType, OutputType>;
  call_id: string;
}

/** The whole text of a reasoning item's content, or of its summary. */
export function reasoningText(parts: Reasoning["content"] = []): string {
  return parts.map(({ text }) => text).join("");
}

/** The reasoning to show in an API that has one text for it: its content, or else its summary. */
export function shownReasoning({ content, summary }: Reasoning): string {
  return reasoningText(content) || summary.map(({ text }) => text).join("\n\n");
}

/** The content parts of a function's output. The outputs of other tools have none. */
export function partsOf(output: CallOutput): ContentPart[] {
  if (output.type !== "function_call_output") return [];
  const content = output.output;
  return typeof content === "string" ? [{ type: "input_text", text: content }] : content;
}

export const isCompaction = ({ type }: InputItem) => type === "compaction";
export const isCompactionTrigger = ({ type }: InputItem) => type === "compaction_trigger";

export const isConfigurationUpdate = ({ type }: InputItem) => type === "configuration_update";

export function isStandaloneOutput(item: Item): item is StandaloneOutput {
  return item.type === "function_call_output" && item.call_id === undefined;
}

/** Whether the client wrote the item. Outputs count as neither side's, since they follow calls. */
export function isFromClient(item: Item): boolean {
  if (item.type === "message") return item.role !== "assistant";
  if (isOutputType(item.type)) return isStandaloneOutput(item);
  return kindOf(item.type).author === "client";
}

export function isFromModel(item: Item): boolean {
  return !isCallOutput(item) && !isFromClient(item);
}

export function isCall(item: Item): item is Call {
  return isCallType(item.type) && "call_id" in item && typeof item.call_id === "string";
}

export function isCallOutput(item: Item): item is CallOutput {
  return isOutputType(item.type) && "call_id" in item && typeof item.call_id === "string";
}
