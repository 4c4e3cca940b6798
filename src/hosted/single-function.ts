import { type JsonObject, parseJsonObject } from "../base/json.ts";
import { TimeSlicer } from "../base/time-slicer.ts";
import type { MediaPart } from "../protocol/content.ts";
import type { ToolProgress } from "../protocol/events.ts";
import { mintId } from "../protocol/ids.ts";
import type { OtherItem } from "../protocol/items.ts";
import type { Tool } from "../protocol/tools.ts";
import type { Entry, History } from "../turn/history/entry.ts";
import type { FunctionNames } from "../turn/tools/function-names.ts";
import type {
  HostedFunction,
  HostedOutput,
  HostedTool,
  HostedTurn,
  PastCalls,
} from "../turn/tools/hosted-tool.ts";
import { plainToolType } from "../turn/tools/list-tools.ts";
import { bufferCall, openHostedItem } from "./hosted-item.ts";
import { RESULT_LOST } from "./mcp/call-result.ts";

/** One of OpenAI's hosted tools that a model is offered as a single function. */
export interface SingleFunction {
  /** The tool's type. Its item's type, and the names of its events, are made from this. */
  type: "web_search" | "file_search" | "code_interpreter" | "image_generation";
  idPrefix: string;
  /** The event that says that a call has begun to run. */
  runningEvent: "searching" | "interpreting" | "generating";
  hasSideEffects: boolean;

  name: string;
  description: string;
  parameters: JsonObject;

  /** The arguments that an item without any state shows. Undefined if the function could not have made it. */
  argumentsOf(item: OtherItem): JsonObject | undefined;
  /** The call's output, if the item itself holds that. */
  statedOutput(item: OtherItem): HostedOutput | undefined;
  /** The images that are kept in the item alone, and not also beside it. */
  mediaIn?(item: OtherItem): MediaPart[] | undefined;
}

/** A request's tool of one type, with its path in the request. */
export interface DeclaredTool {
  tool: Tool;
  param: string;
}

/** Runs a tool's calls in one turn. */
export interface CallRunner {
  /** Is added to the function's description. */
  note?: string;
  start(given: JsonObject): StartedCall;
  close?(): void;
}

export interface StartedCall {
  /** The fields with which the item opens. */
  fields: JsonObject;
  /** The events that follow `in_progress`. */
  events?: ToolProgress[];
  /** The arguments as they were understood. Later turns show these, whatever a client keeps of the item. */
  arguments: JsonObject;
  run(signal: AbortSignal): Promise<CallOutcome>;
}

export interface CallOutcome {
  status: "completed" | "failed";
  /** The fields that the finished item changes. */
  fields: JsonObject;
  /** What the model is shown. It is stored beside the item, which holds it only on request. */
  output: HostedOutput;
}

/** Makes the runner for the request's tools of this type, or leaves them to the upstream. */
export type OpenRunner = (
  declared: [DeclaredTool, ...DeclaredTool[]],
  turn: HostedTurn,
) => Promise<CallRunner | undefined>;

export function singleFunctionTool(kind: SingleFunction, open: OpenRunner): HostedTool {
  const isOwn = ({ type }: { type: string }) =>
    type.startsWith(kind.type) && plainToolType(type) === kind.type;

  return {
    itemTypes: new Set([`${kind.type}_call`]),
    mediaIn: (item) => (isItemOf(kind, item) ? kind.mediaIn?.(item) : undefined),

    async begin(turn) {
      const [first, ...others] = (turn.request.tools ?? []).flatMap((tool, index) =>
        isOwn(tool) ? [{ tool, param: `tools[${index}]` }] : [],
      );
      const runner = first && (await open([first, ...others], turn));

      return {
        serves: (tool) => runner !== undefined && isOwn(tool),
        isReferencedBy: isOwn,
        replay: (history, names) => replay(kind, history, names, runner !== undefined),
        functions: (names) => (runner ? [functionOf(kind, nameIn(names, kind), runner)] : []),
        close: () => runner?.close?.(),
      };
    },
  };
}

/** The function has its usual name, unless one of the client's own tools has that. */
function nameIn(names: FunctionNames, { type, name }: SingleFunction): string {
  return names.assign(type, name);
}

function isItemOf({ type }: SingleFunction, item: Entry["item"]): item is OtherItem {
  return item.type === `${type}_call`;
}

function functionOf(kind: SingleFunction, name: string, runner: CallRunner): HostedFunction {
  const { type, parameters, hasSideEffects } = kind;
  const description = [kind.description, runner.note ?? []].flat().join(" ");

  return {
    declaration: { type: "function", name, description, parameters, strict: null },
    references: [{ type }, { type, name: type }],

    openCall: ({ openItem, enqueue }) =>
      bufferCall((text, native) => {
        const call = runner.start(parseJsonObject(text) ?? {});
        const item = { id: mintId(kind.idPrefix), status: "in_progress", ...call.fields };
        const { writer, close } = openHostedItem(
          openItem,
          { type: `${type}_call`, ...item },
          native,
        );
        writer.relay({ type: `response.${type}_call.in_progress` });
        for (const event of call.events ?? []) writer.relay(event);

        async function run(signal: AbortSignal): Promise<void> {
          writer.relay({ type: `response.${type}_call.${kind.runningEvent}` });
          const { status, fields, output } = await call.run(signal);
          Object.assign(writer.native, output, { arguments: call.arguments });
          // OpenAI has no event for a failure of these tools.
          if (status === "completed") writer.relay({ type: `response.${type}_call.completed` });
          close({ ...fields, status });
        }
        enqueue({ name, hasSideEffects, run });
      }),
  };
}

/**
 * An item that an upstream ran is left as it is. So is one without any state, unless Callsign serves
 * the tool in this turn. The model is then shown what the item itself holds.
 */
async function replay(
  kind: SingleFunction,
  { stored, input }: History,
  names: FunctionNames,
  isServed: boolean,
): Promise<PastCalls> {
  const calls: PastCalls = new Map();
  const slicer = new TimeSlicer();

  for (const entry of [...stored, ...input]) {
    const { item, native } = entry;
    if (!isItemOf(kind, item) || !(native ? native.isHosted : isServed)) continue;
    if (slicer.isExhausted) await slicer.yield();

    const given = native?.arguments ?? kind.argumentsOf(item);
    if (!given) continue;
    const output = outputOf(kind, item, native);
    calls.set(
      entry,
      output && { name: nameIn(names, kind), arguments: JSON.stringify(given), ...output },
    );
  }
  return calls;
}

/** Undefined for a call that was cut or interrupted, which the model is not shown. */
function outputOf(
  kind: SingleFunction,
  item: OtherItem,
  native: Entry["native"],
): HostedOutput | undefined {
  const { result, media, sources } = native ?? {};
  if (result !== undefined) return { result, sources, media: media ?? kind.mediaIn?.(item) };

  const status = item.status ?? "completed";
  if (status === "failed") return { result: "Error: The call failed." };
  return status === "completed" ? (kind.statedOutput(item) ?? { result: RESULT_LOST }) : undefined;
}

/** Whether a request's `include` asks for this field of an item. */
export function isIncluded({ request }: HostedTurn, field: string): boolean {
  return request.include?.includes(field) ?? false;
}

/** The outcome of a call that could not be made, or that failed. */
export function failure(reason: string, fields: JsonObject = {}): CallOutcome {
  return { status: "failed", fields, output: { result: reason } };
}
