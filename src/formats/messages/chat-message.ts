export type ChatPart =
  | { type: "text"; text: string }
  | { type: "image_url"; image_url: { url: string; detail?: string } }
  | { type: "file"; file: { filename?: string; file_data?: string; file_id?: string } }
  | { type: "document_url"; document_url: string; document_name?: string };

export interface ChatCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
  extra_content?: unknown;
}

export interface InputMessage {
  role: "system" | "user";
  content: string | ChatPart[];
}

export interface AssistantMessage {
  role: "assistant";
  /** The content is a list only when the reasoning is sent as one of its parts. */
  content: string | object[] | null;
  tool_calls?: ChatCall[];
  reasoning?: string;
  reasoning_content?: string;
  reasoning_details?: unknown;
  /** These two mark a message that the model is to continue, each for its own providers. */
  prefix?: true;
  partial?: true;
}

export type ChatMessage =
  InputMessage | AssistantMessage | { role: "tool"; tool_call_id: string; content: string };
