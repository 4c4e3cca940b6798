// Builds sound streams by hand. Using the server's builder would make the checker agree with it.

export type Fields = Record<string, unknown>;
export type WireEvent = Fields & { type: string };

/** One item's share of a stream, cut where other items may interleave. */
interface ItemScript {
  added: WireEvent;
  body: WireEvent[];
  closing: WireEvent[];
  final: Fields;
}

interface PartScript {
  list: "content" | "summary";
  /** What the names of the part's delta and done events start with. */
  prefix: string;
  field: string;
  deltas: Fields[];
  annotations?: Fields[];
  empty: Fields;
  whole: Fields;
}

export const KEEPALIVE: WireEvent = { type: "keepalive" };

export function textPart(deltas: string[], annotations: Fields[] = []): PartScript {
  const logprob = (token: string) => ({ token, logprob: -0.5 });
  const empty = { type: "output_text", text: "", annotations: [], logprobs: [] };

  return {
    list: "content",
    prefix: "response.output_text",
    field: "text",
    deltas: deltas.map((delta) => ({ delta, logprobs: [logprob(delta)] })),
    annotations,
    empty,
    whole: { ...empty, text: deltas.join(""), annotations, logprobs: deltas.map(logprob) },
  };
}

function plainPart(list: PartScript["list"], type: string, name: string, field = "text") {
  return (deltas: string[]): PartScript => ({
    list,
    prefix: `response.${name}`,
    field,
    deltas: deltas.map((delta) => ({ delta })),
    empty: { type, [field]: "" },
    whole: { type, [field]: deltas.join("") },
  });
}

export const refusalPart = plainPart("content", "refusal", "refusal", "refusal");
export const thoughtPart = plainPart("content", "reasoning_text", "reasoning_text");
export const openThoughtPart = plainPart("content", "reasoning_text", "reasoning");
export const summaryPart = plainPart("summary", "summary_text", "reasoning_summary_text");

function item(index: number, start: Fields, end: Fields, body: WireEvent[], closing: WireEvent[]) {
  const final = { ...start, status: "completed", ...end };
  const address = (event: WireEvent) => ({ ...event, item_id: start.id, output_index: index });
  const carry = (step: string, snapshot: Fields) => ({
    type: `response.output_item.${step}`,
    output_index: index,
    item: snapshot,
  });

  return {
    added: carry("added", { ...start, status: "in_progress" }),
    body: body.map(address),
    closing: [...closing.map(address), carry("done", final)],
    final,
  } satisfies ItemScript;
}

function itemWithParts(index: number, start: Fields, end: Fields, parts: PartScript[]): ItemScript {
  const body: WireEvent[] = [];
  const closing: WireEvent[] = [];
  const lists: Partial<Record<PartScript["list"], Fields[]>> = {};

  for (const { list, prefix, field, deltas, annotations = [], empty, whole } of parts) {
    const earlier = lists[list] ?? [];
    const at = { [`${list}_index`]: earlier.length };
    const part = list === "content" ? "response.content_part" : "response.reasoning_summary_part";

    lists[list] = [...earlier, whole];
    body.push(
      { type: `${part}.added`, ...at, part: empty },
      ...deltas.map((delta) => ({ type: `${prefix}.delta`, ...at, ...delta })),
      ...annotations.map((annotation, annotation_index) => ({
        type: `${prefix}.annotation.added`,
        ...at,
        annotation,
        annotation_index,
      })),
    );
    closing.push(
      { type: `${prefix}.done`, ...at, [field]: whole[field], logprobs: whole.logprobs },
      { type: `${part}.done`, ...at, part: whole },
    );
  }

  return item(index, start, { ...lists, ...end }, body, closing);
}

export function codeCall(index: number, code: string): ItemScript {
  const start = { type: "code_interpreter_call", id: `ci_${index}`, code: "" };
  const body = [
    { type: "response.code_interpreter_call_code.delta", delta: code },
    { type: "response.code_interpreter_call_code.done", code },
  ];
  return item(index, start, { code }, body, []);
}

export function message(index: number, parts: PartScript[], end: Fields = {}): ItemScript {
  const start = { id: `msg_${index}`, type: "message", role: "assistant", content: [] };

  return itemWithParts(index, start, end, parts);
}

export function reasoning(index: number, parts: PartScript[], end: Fields = {}): ItemScript {
  return itemWithParts(index, { id: `rs_${index}`, type: "reasoning", summary: [] }, end, parts);
}

function streamedCall(type: string, field: string) {
  return (index: number, deltas: string[], status = "completed"): ItemScript => {
    const start = { id: `fc_${index}`, type, call_id: `call_${index}`, name: "look", [field]: "" };
    const whole = { [field]: deltas.join("") };
    const prefix = `response.${type}_${field}`;

    const body = deltas.map((delta) => ({ type: `${prefix}.delta`, delta }));
    const closing = status === "completed" ? [{ type: `${prefix}.done`, ...whole }] : [];

    return item(index, start, { ...whole, status }, body, closing);
  };
}

export const functionCall = streamedCall("function_call", "arguments");
export const customCall = streamedCall("custom_tool_call", "input");

export function shellCall(index: number, status = "completed"): ItemScript {
  const start = { id: `sh_${index}`, type: "shell_call", call_id: `call_${index}` };

  return item(index, start, { action: { commands: ["ls"] }, status }, [], []);
}

/** An item that has a `call_id`, though no client runs it. */
export function serverItem(index: number, type: string, fields = {}): ItemScript {
  const start = { id: `item_${index}`, type, call_id: "call_shared", ...fields };

  return item(index, start, { status: "completed" }, [], []);
}

export function hostedCall(index: number, status = "completed"): ItemScript {
  const start = { id: `mcp_${index}`, type: "mcp_call", name: "search", arguments: "{}" };
  const body = [{ type: "response.mcp_call.in_progress" }];

  return item(index, start, { status }, body, [{ type: "response.mcp_call.completed" }]);
}

export function opened({ added, body }: ItemScript): WireEvent[] {
  return [added, ...body];
}

export function played(script: ItemScript): WireEvent[] {
  return [...opened(script), ...script.closing];
}

/** Wraps the items' events in a response. They are played in turn unless an order is given. */
export function stream(
  status: "completed" | "incomplete" | "failed",
  items: ItemScript[],
  events = items.flatMap(played),
): WireEvent[] {
  const response = {
    id: "resp_1",
    object: "response",
    created_at: 1,
    model: "m",
    status: "in_progress",
    output: [],
  };
  const output = items.map(({ final }) => final);
  const flat = { code: "upstream_failed", message: "The upstream hung up.", param: null };
  const error = { type: "error", ...flat, error: { type: "server_error", ...flat } };

  return numbered([
    { type: "response.created", response },
    { type: "response.in_progress", response },
    ...events,
    ...(status === "failed" ? [error] : []),
    { type: `response.${status}`, response: { ...response, status, output } },
  ]);
}

export function numbered(events: WireEvent[]): WireEvent[] {
  return events.map((event, sequence_number) => ({ ...event, sequence_number }));
}

export function toSse(events: WireEvent[]): string {
  const frames = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);

  return `${frames.join("")}data: [DONE]\n\n`;
}
