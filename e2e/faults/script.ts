import { createHash } from "node:crypto";

// An agent orders its reply in the first line of what it says. The reply holds a digest of all the
// texts that the engine was sent, so an agent can tell whether its history arrived whole.

export const writeOrder = (order, padding) => `${JSON.stringify(order)}\n${"é.".repeat(padding)}`;
export const readOrder = (text) => JSON.parse(text.slice(0, text.indexOf("\n")));

/** The reply's message, and then the arguments of each call. */
export function replyTo({ key, calls }, context) {
  const digest = createHash("sha1").update(context.join("\0")).digest("hex");
  const cities = Array.from({ length: calls }, (_, index) => `City ${key}.${index}`);
  return [`Turn ${key} 🌞 follows ${digest}.`, ...cities.map((city) => JSON.stringify({ city }))];
}

export function textsOfItems(items) {
  return items.map((item) => {
    const said = item.arguments ?? item.output ?? item.content;
    return typeof said === "string" ? said : said.map(({ text }) => text).join("");
  });
}

export function textsOfMessages(messages) {
  return messages.flatMap(({ content, tool_calls = [] }) => [
    content,
    ...tool_calls.map((call) => call.function.arguments),
  ]);
}
