/** What Callsign needs to know about a type of item, whatever fields the item has. */
interface ItemKind {
  /** Who puts the item into a history. A message says that in its `role`. */
  author: "client" | "model";
  /** The prefix of the ids that Callsign mints for it. The default is "item". */
  idPrefix?: string;
  /**
   * For a call, who runs it. With "either", the item or its tool says whether the client does.
   * A "host" is the upstream, or Callsign for the tools in `src/hosted/`.
   */
  runBy?: "client" | "host" | "either";
  /** For a call that a client can run: the type of its tool, and of the item that answers it. */
  tool?: string;
  output?: string;
}

const FROM_CLIENT = { author: "client" } as const;
const FROM_MODEL = { author: "model" } as const;
const HOSTED_CALL = { author: "model", runBy: "host" } as const;

function call<Output extends string>(
  runBy: "client" | "either",
  tool: string,
  output: Output,
  idPrefix?: string,
) {
  return { author: "model", runBy, tool, output, idPrefix } as const;
}

/** Every type of item that Callsign knows by name. */
export const ITEM_KINDS = {
  message: { ...FROM_MODEL, idPrefix: "msg" },
  reasoning: { ...FROM_MODEL, idPrefix: "rs" },
  agent_message: { ...FROM_CLIENT, idPrefix: "amsg" },

  function_call: call("client", "function", "function_call_output", "fc"),
  custom_tool_call: call("client", "custom", "custom_tool_call_output", "ctc"),
  apply_patch_call: call("client", "apply_patch", "apply_patch_call_output", "apc"),
  local_shell_call: call("client", "local_shell", "local_shell_call_output", "lsh"),
  computer_call: call("client", "computer", "computer_call_output"),
  video_read_call: call("client", "video_read", "video_read_call_output"),
  video_metadata_call: call("client", "video_read", "video_metadata_call_output"),
  shell_call: call("either", "shell", "shell_call_output", "sh"),
  tool_search_call: call("either", "tool_search", "tool_search_output", "tsc"),

  function_call_output: { ...FROM_CLIENT, idPrefix: "fco" },
  custom_tool_call_output: { ...FROM_CLIENT, idPrefix: "ctco" },
  apply_patch_call_output: FROM_CLIENT,
  local_shell_call_output: FROM_CLIENT,
  computer_call_output: FROM_CLIENT,
  video_read_call_output: FROM_CLIENT,
  video_metadata_call_output: FROM_CLIENT,
  shell_call_output: FROM_CLIENT,
  tool_search_output: FROM_CLIENT,

  web_search_call: HOSTED_CALL,
  file_search_call: HOSTED_CALL,
  code_interpreter_call: HOSTED_CALL,
  image_generation_call: HOSTED_CALL,
  mcp_call: HOSTED_CALL,
  mcp_approval_request: HOSTED_CALL,
  mcp_approval_response: FROM_CLIENT,
  mcp_list_tools: FROM_MODEL,
  program: HOSTED_CALL,
  program_output: HOSTED_CALL,

  compaction: { ...FROM_CLIENT, idPrefix: "cmp" },
  compaction_trigger: FROM_CLIENT,
  configuration_update: FROM_CLIENT,
  additional_tools: FROM_CLIENT,
  current_time_reminder: FROM_MODEL,
  reasoning_deadline: FROM_MODEL,
} satisfies Record<string, ItemKind>;

/** The types of an item and of an annotation that hold a block or a citation of Anthropic's as it is. */
export const ANTHROPIC_BLOCK = "anthropic:block";
export const ANTHROPIC_CITATION = "anthropic:citation";

type Kinds = typeof ITEM_KINDS;

export type KnownItemType = keyof Kinds;

/** The types of the calls that a client can run, and of the items that answer them. */
export type CallType = {
  [Type in KnownItemType]: Kinds[Type] extends { output: string } ? Type : never;
}[KnownItemType];
export type OutputType = Kinds[CallType]["output"];

const KINDS = new Map<unknown, ItemKind>(Object.entries(ITEM_KINDS));
const OUTPUT_TYPES = new Set<unknown>([...KINDS.values()].flatMap(({ output }) => output ?? []));

/** Providers add types all the time, so an unknown one is classified by its name. */
export function kindOf(type: string): ItemKind {
  const known = KINDS.get(type);
  if (known) return known;
  if (type.startsWith("compaction")) return FROM_CLIENT;
  return /_(call|request)$/.test(type) ? HOSTED_CALL : FROM_MODEL;
}

export function isKnownItemType(type: unknown): type is KnownItemType {
  return KINDS.has(type);
}

export function isCallType(type: unknown): type is CallType {
  return KINDS.get(type)?.output !== undefined;
}

export function isOutputType(type: unknown): type is OutputType {
  return OUTPUT_TYPES.has(type);
}

/** A tool search that the upstream ran itself is the only call that can lack a `call_id`. */
export function needsCallId(type: unknown): boolean {
  if (type === "tool_search_call" || type === "tool_search_output") return false;
  return isCallType(type) || isOutputType(type);
}

/** A program is code that the model wrote to call tools with. The upstream runs it. */
export function isProgramItem(type: string): boolean {
  return type === "program" || type === "program_output";
}
