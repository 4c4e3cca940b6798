import type { ContentPart, MediaPart } from "../../protocol/content.ts";
import type { FileForm } from "./file-fitter.ts";

// Makes the content parts that stand for a file in the copy of a history that an upstream gets.

type SentForm = Exclude<FileForm, { type: "unchanged" | "unreadable" }>;

export function partInForm(part: MediaPart, form: SentForm): ContentPart {
  const { prompt_cache_breakpoint } = part;
  switch (form.type) {
    case "text":
      return { type: "input_text", text: form.text, prompt_cache_breakpoint };
    case "image": {
      const detail = part.type === "input_image" ? part.detail : "auto";
      return { type: "input_image", image_url: form.url, detail, prompt_cache_breakpoint };
    }
    case "file": {
      const file = { filename: form.filename, file_data: form.url, file_id: undefined };
      return { ...part, type: "input_file", ...file };
    }
  }
}

export function omissionNotice(reason: string): ContentPart {
  return { type: "input_text", text: `[A file is left out here. ${reason}]` };
}

/**
 * Puts a file's text in a code fence that is longer than any run of backticks in it, so that the
 * text cannot close the fence.
 */
export function toFencedText(text: string, filename: string): string {
  let fence = "```";
  for (const [run] of text.matchAll(/`{3,}/g)) if (run.length >= fence.length) fence = `${run}\``;
  const heading = filename ? `The file ${JSON.stringify(filename)}:` : "A file:";
  return `${heading}\n${fence}\n${text}\n${fence}`;
}
