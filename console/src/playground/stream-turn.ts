import { createParser } from "eventsource-parser";
import type { ContentPart } from "../../../src/protocol/content.ts";
import type { Item } from "../../../src/protocol/items.ts";
import type { ResponseObject } from "../../../src/protocol/response.ts";
import { send } from "../api.ts";

export const RESPONSES_PATH = "../v1/responses";

interface PlaygroundEvent {
  type: string;
  response?: ResponseObject;
  item?: Item;
  output_index?: number;
  delta?: string;
}

/** Streams a turn, calls `show` each time its response grows, and returns the final response. */
export async function streamTurn(
  body: object,
  signal: AbortSignal,
  show: (response: ResponseObject) => void,
): Promise<ResponseObject> {
  const reply = await send(RESPONSES_PATH, { body, signal });
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
  let response: ResponseObject | undefined;

  const parser = createParser({
    onEvent({ data }) {
      if (data === "[DONE]") return;
      const event: PlaygroundEvent = JSON.parse(data);
      response = event.response ?? (response && applyEvent(event, response));
    },
  });
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
    parser.feed(read.value);
    if (response) show(response);
  }

  if (response && response.status !== "in_progress") return response;
  throw new Error("The stream broke off before the response had ended.");
}

function applyEvent(
  { type, item, output_index, delta }: PlaygroundEvent,
  response: ResponseObject,
) {
  if (output_index === undefined) return response;
  const output = [...response.output];
  const current = output[output_index];

  if (item) output[output_index] = item;
  else if (current && typeof delta === "string")
    output[output_index] = appendDelta(current, type, delta);
  return { ...response, output };
}

/**
 * Appends a delta to an item. The result is approximate, and is replaced by the server's own
 * version when the item is done.
 */
function appendDelta(item: Item, type: string, delta: string): Item {
  switch (item.type) {
    case "function_call":
      return { ...item, arguments: item.arguments + delta };
    case "custom_tool_call":
      return { ...item, input: item.input + delta };
    case "message": {
      const text = `${item.content[0]?.text ?? ""}${delta}`;
      const part: ContentPart = { type: "output_text", text, annotations: [], logprobs: [] };
      return { ...item, content: [part] };
    }
    case "reasoning": {
      const list = type.includes("summary") ? "summary" : "content";
      return { ...item, [list]: [{ type, text: `${item[list]?.[0]?.text ?? ""}${delta}` }] };
    }
    default:
      return item;
  }
}
