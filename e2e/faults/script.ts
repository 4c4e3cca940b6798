import { createHash } from "node:crypto";

// An agent orders its reply in the first line of what it says. The reply holds a digest of all the
// texts that the engine was sent, so an agent can tell whether its history arrived whole.

export const writeOrder = (order, padding) => `${JSON.stringify(order)}\n${"é.".repeat(padding)}`;
export const readOrder = (text) => JSON.parse(text.slice(0, text.indexOf("\n")));

export const MCP_TRANSPORTS = ["json", "events", "sse", "stdio"];

/**
 * For an order that names an MCP server, the engine first has that server give the order back. This
 * returns the arguments of that call, and its result.
 */
export function mcpCallFor(order) {
  if (!order.server) return [];
  const text = writeOrder({ ...order, server: undefined }, 0);
  return [JSON.stringify({ text }), text];
}

/** The reply's MCP call with its result, its message, and then the arguments of each other call. */
export function replyTo(order, context) {
  const { key, calls } = order;
  const first = mcpCallFor(order);
  const digest = createHash("sha1")
    .update([...context, ...first].join("\0"))
    .digest("hex");
  const cities = Array.from({ length: calls }, (_, index) => `City ${key}.${index}`);
  const given = cities.map((city) => JSON.stringify({ city }));
  return [...first, `Turn ${key} 🌞 follows ${digest}.`, ...given];
}

export const isMessageText = (text) => text.startsWith("Turn ");

export function textsOfItems(items) {
  return items.flatMap((item) => {
    if (item.type === "mcp_list_tools") return [];
    if (item.type === "mcp_call") return [item.arguments, item.output];
    const said = item.arguments ?? item.output ?? item.content;
    return typeof said === "string" ? said : said.map(({ text }) => text).join("");
  });
}

export function textsOfMessages(messages) {
  return messages.flatMap(({ content, tool_calls = [] }) => [
    ...(content ? [content] : []),
    ...tool_calls.map((call) => call.function.arguments),
  ]);
}
