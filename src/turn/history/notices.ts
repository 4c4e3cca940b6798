import { type ContentPart, isCiphertext } from "../../protocol/content.ts";
import { quote } from "../../protocol/errors.ts";
import {
  type Call,
  type CallOutput,
  type Item,
  isStandaloneOutput,
  type Message,
  textPart,
} from "../../protocol/items.ts";

// Few models have a role for another agent, or for a result that follows no call. Such an item is
// shown as a user's message under a heading that says where it comes from. The stored item stays.

/** A notice quotes this much of the arguments, since many models see no call ids. */
const SHOWN_ARGUMENTS = 300;

/** No tool has a longer name, but a past call may. */
const SHOWN_NAME = 128;

/** An item from the client, as the model is to see it. */
export function asNotice(item: Item): Item {
  if (isStandaloneOutput(item)) {
    const tool = item.namespace ? `${item.namespace}.${item.name}` : item.name;
    return notice(item.id, `Notice from the tool ${tool}:`, item.output);
  }
  // Only the provider that encrypted a message can read it, and only in an item of this type.
  if (item.type !== "agent_message" || item.content.some(isCiphertext)) return item;
  return notice(item.id, `Message from agent ${item.author} to ${item.recipient}:`, item.content);
}

/**
 * Turns the late output of an async call into a message. `name` is the model's name for the tool.
 */
export function lateOutputNotice(call: Call, name: string, item: CallOutput): Message {
  const given = quote(String(call.arguments ?? call.input), SHOWN_ARGUMENTS);
  const hasText = item.type === "function_call_output" || item.type === "custom_tool_call_output";
  const heading = `Result of your earlier call to ${name.slice(0, SHOWN_NAME)} with ${given}:`;
  return notice(item.id, heading, hasText ? item.output : JSON.stringify(item.output ?? ""));
}

function notice(id: string, heading: string, body: string | ContentPart[]): Message {
  const parts = typeof body === "string" ? [textPart("user", body)] : body;
  const content = [textPart("user", heading), ...parts];
  return { type: "message", id, role: "user", status: "completed", content };
}
