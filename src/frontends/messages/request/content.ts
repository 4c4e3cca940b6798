import type { ContentPart } from "../../../protocol/content.ts";
import type { ContentBlock, DocumentBlock, TextBlock, ToolResultBlock } from "./blocks.ts";

/**
 * Claude Code begins its system prompt with a line for Anthropic's billing, and may add a count of
 * the tokens that are left. Both change, and would keep an engine from reusing its prompt cache.
 */
const VOLATILE_TEXT =
  /^x-anthropic-billing-header:.*\n?|\n{0,2}<total_tokens>[^<\n]{0,80}<\/total_tokens>/g;

const SAYS_ERROR = /^\s{0,8}(error\b|<tool_use_error>)/i;

/** The text of the system prompt, or of a system message. */
export function systemText(blocks: TextBlock[]): string {
  const texts = blocks.map(({ text }) => text.replace(VOLATILE_TEXT, ""));
  return texts.filter(Boolean).join("\n\n");
}

export function textParts(text: string): ContentPart[] {
  return text === "" ? [] : [{ type: "input_text", text }];
}

export function toParts(block: ContentBlock): ContentPart[] {
  switch (block.type) {
    case "text":
      return textParts(block.text);
    case "image": {
      const { url, file_id } = locate(block.source);
      return [{ type: "input_image", image_url: url, file_id, detail: "auto" }];
    }
    case "document":
      return documentParts(block);
    case "search_result": {
      const lines = [`Title: ${block.title}`, `Source: ${block.source}`];
      return textParts([...lines, ...block.content.map(({ text }) => text)].join("\n"));
    }
    case "container_upload":
      return textParts(`[The file ${block.file_id} is not shown here.]`);
    case "tool_reference":
      return textParts(`The tool ${block.tool_name} is now available.`);
  }
}

/** No engine has a field for a tool's failure, so the result's text has to tell of it. */
export function resultParts({ content = [], is_error, status }: ToolResultBlock): ContentPart[] {
  const parts = content.flatMap(toParts);
  if (!is_error && status !== "failed") return parts;

  const [first, ...rest] = parts;
  if (first?.type !== "input_text") return [...textParts("Error: The tool failed."), ...parts];
  return SAYS_ERROR.test(first.text) ? parts : [...textParts(`Error: ${first.text}`), ...rest];
}

function documentParts({ source, title, context }: DocumentBlock): ContentPart[] {
  const heading = [title && `Document: ${title}`, context].flatMap((line) => textParts(line ?? ""));
  if (source.type === "text") return [...heading, ...textParts(source.data)];
  if (source.type === "content") return [...heading, ...source.content.flatMap(toParts)];

  const { url, file_id } = locate(source);
  // OpenAI demands a name with a file's data, and reads the type from it.
  const file =
    source.type === "base64"
      ? {
          file_data: url,
          filename: source.media_type === "application/pdf" ? "document.pdf" : "document",
        }
      : { file_url: url, file_id };
  return [...heading, { type: "input_file", ...file }];
}

function locate(source: Extract<ContentBlock, { type: "image" }>["source"]) {
  if (source.type === "file") return { file_id: source.file_id };
  if (source.type === "url") return { url: source.url };
  return { url: `data:${source.media_type};base64,${source.data}` };
}
