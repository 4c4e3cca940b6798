import type { ContentPart } from "../../../src/protocol/content.ts";
import type { Item } from "../../../src/protocol/items.ts";
import { asText } from "../format.ts";
import { hostedTextsOf } from "./hosted-text.ts";

/** Returns the text of content parts. Images and files get a placeholder, and are never fetched. */
export function textOfParts(parts: ContentPart[]): string {
  return parts.map(textOfPart).join("\n");
}

function textOfPart(part: ContentPart): string {
  switch (part.type) {
    case "input_text":
    case "output_text":
      return part.text;
    case "refusal":
      return part.refusal;
    case "input_image":
      return "[an image]";
    case "input_file":
      return `[${part.filename ?? "a file"}]`;
    case "input_audio":
      return "[audio]";
    case "input_video_reference":
      return "[a video]";
    case "encrypted_content":
      return part.encrypted_content;
  }
}

/** Returns the input of a call of any type, exactly as the model wrote it. */
export function inputOf(call: Item): string {
  const hosted = hostedTextsOf(call);
  if (hosted) return hosted.input;
  return asText(call.arguments ?? call.input ?? call.action ?? call.operation ?? "");
}

export function outputOf(answer: Item): string {
  if (answer.type === "function_call_output" || answer.type === "custom_tool_call_output") {
    return typeof answer.output === "string" ? answer.output : textOfParts(answer.output);
  }
  if (typeof answer.approve === "boolean") {
    return `${answer.approve ? "Approved" : "Refused"}. ${answer.reason ?? ""}`;
  }
  const hosted = hostedTextsOf(answer);
  if (hosted) return hosted.output;
  return asText(answer.error ?? answer.output ?? answer.tools ?? answer.status ?? "");
}
