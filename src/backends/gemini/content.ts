import type { JsonObject } from "../../base/json.ts";

/** One turn in a request's `contents`. Gemini has no role for the system or for tools. */
export interface GeminiContent {
  role: "user" | "model";
  parts: GeminiPart[];
}

/** A part of a request. It has one field with content, and may have a signature beside that. */
export interface GeminiPart {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  inlineData?: { mimeType: string; data: string };
  fileData?: { mimeType: string; fileUri: string };
  functionCall?: { id?: string; name: string; args: JsonObject };
  functionResponse?: { id?: string; name: string; response: JsonObject; parts?: GeminiPart[] };

  // These parts are of tools that Google runs. They go back as they came.
  toolCall?: JsonObject;
  toolResponse?: JsonObject;
  executableCode?: JsonObject;
  codeExecutionResult?: JsonObject;
}
