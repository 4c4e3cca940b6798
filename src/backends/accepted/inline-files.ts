import { unescape as unescapeUri } from "node:querystring";
import { decodeText } from "../../base/decode-text.ts";
import { typeOf } from "../../base/zod-schemas.ts";
import type { ContentPart } from "../../protocol/content.ts";
import { messageOf, quote } from "../../protocol/errors.ts";
import { RetryableError } from "../../turn/backend.ts";
import type { Step } from "../../turn/history/steps.ts";
import { mapOutputParts } from "../../turn/history/steps.ts";
import type { CountRepair } from "../../turn/repairs.ts";

const DATA_URL = /^data:([^,]{0,200}),/i;

/**
 * Media types that are certainly not text. Any other type may be wrong: Windows labels a CSV file
 * as Excel.
 */
const BINARY_TYPE = /^(application\/(pdf|zip|vnd\.openxml)|image\/(?!svg)|audio\/)/i;

interface InlineOptions {
  repaired: CountRepair;
  /**
   * Whether text in an unknown encoding stays a file, because the upstream may be able to read it.
   */
  sendsUnreadable: boolean;
}

/** Replaces each text file with its text, because few engines accept any file but a PDF. */
export function inlineTextFiles(steps: Step[], options: InlineOptions): Step[] {
  function inline(parts: ContentPart[]): ContentPart[] {
    return parts.map((part) => {
      if (part.type !== "input_file" || !part.file_data) return part;
      const text = textOfFile(part.file_data, part.filename ?? "", options);
      if (text === undefined) return part;
      options.repaired("file_inlined");
      return { type: "input_text", text: toFencedText(text, part.filename) };
    });
  }

  return steps.map((step): Step => {
    if (step.type === "input") {
      const { item } = step;
      if (item.type !== "message" || !hasFile(item.content)) return step;
      return { ...step, item: { ...item, content: inline(item.content) } };
    }

    return step.entries.some(({ output }) => hasFile(output?.output))
      ? mapOutputParts(step, inline)
      : step;
  });
}

function hasFile(parts: unknown): boolean {
  return Array.isArray(parts) && parts.some((part) => typeOf(part) === "input_file");
}

/** Decodes a data URL or bare base64. Returns undefined for a file that is not text. */
function textOfFile(data: string, filename: string, options: InlineOptions): string | undefined {
  const [prefix = "", type = ";base64"] = DATA_URL.exec(data) ?? [];
  if (BINARY_TYPE.test(type) || /\.pdf$/i.test(filename)) return undefined;

  const body = data.slice(prefix.length);
  if (!/;base64$/i.test(type)) return unescapeUri(body);
  try {
    const text = decodeText(Buffer.from(body, "base64"));
    return text.includes("\0") || text.startsWith("%PDF-") ? undefined : text;
  } catch (cause) {
    if (options.sendsUnreadable || !/^text\//i.test(type)) return undefined;
    const message = `Cannot read the file ${quote(filename)}: ${messageOf(cause)}`;
    throw new RetryableError("drop_old_media", "invalidValue", message, { param: "input" });
  }
}

/**
 * Puts a file's text in a code fence that is longer than any run of backticks in it, so that the
 * text cannot close the fence.
 */
function toFencedText(text: string, filename: string | undefined): string {
  let fence = "```";
  for (const [run] of text.matchAll(/`{3,}/g)) if (run.length >= fence.length) fence = `${run}\``;
  const heading = filename ? `The file ${JSON.stringify(filename)}:` : "A file:";
  return `${heading}\n${fence}\n${text}\n${fence}`;
}
