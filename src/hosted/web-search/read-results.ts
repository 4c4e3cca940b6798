import { isJsonObject, parseJson } from "../../base/json.ts";

/** One page that a search has found. `text` is the part of the tool's output that is about it. */
export interface SearchResult {
  type: "text_result";
  url: string;
  title: string;
  text: string;
}

const MAX_RESULTS = 100;
/** How deep in a JSON output the results are looked for. */
const MAX_DEPTH = 4;

const URL_FIELDS = ["url", "link", "href"];
const WEB_ADDRESS = /https?:\/\/[^\s<>"\]]+/;
const TITLE_LINE = /^[ \t*-]{0,8}title:[ \t*]{0,8}(.+)/im;
const MARKDOWN_LINK = /\[([^[\]\n]{1,300})\]\(https?:/;

/**
 * Finds the pages in a search tool's output. MCP has no form for them, so servers write JSON, or a
 * paragraph or a line for each page.
 */
export function readResults(output: string): SearchResult[] {
  const json = parseJson(output);
  const results = typeof json === "object" ? fromJson(json, 0) : fromText(output);
  return results.slice(0, MAX_RESULTS);
}

function fromJson(value: unknown, depth: number): SearchResult[] {
  if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return [];
  const url = isJsonObject(value) && URL_FIELDS.map((field) => value[field]).find(isWebAddress);
  if (!url) return Object.values(value).flatMap((each) => fromJson(each, depth + 1));

  const fields = Object.entries(value).filter(([, each]) => typeof each === "string");
  const text = fields.map(([name, each]) => `${name}: ${each}`).join("\n");
  const title = [value.title, value.name].find((each) => typeof each === "string");
  return [{ type: "text_result", url, title: title || url, text }];
}

function fromText(output: string): SearchResult[] {
  const results: SearchResult[] = [];
  for (const text of recordsIn(output)) {
    const url = addressIn(text);
    const last = results.at(-1);
    if (text.startsWith("{") && parseJson(text)) results.push(...readResults(text));
    else if (url) results.push({ type: "text_result", url, title: titleIn(text) ?? url, text });
    else if (last && text.trim() !== "") last.text += `\n${text}`;
  }
  return results;
}

/** Splits a text before each line that gives a title, or else into paragraphs, or else into lines. */
function recordsIn(output: string): string[] {
  const titleAt = output.search(TITLE_LINE);
  if (titleAt !== -1 && titleAt < output.search(WEB_ADDRESS)) {
    return output.split(/\n(?=[ \t*-]{0,8}title:)/i).map((record) => record.trim());
  }
  const splits = [output.split(/\r?\n\r?\n/), output.split("\n")];
  const hasSeveral = (texts: string[]) => texts.filter((each) => WEB_ADDRESS.test(each)).length > 1;
  return splits.find(hasSeveral) ?? [output];
}

/** Leaves off the punctuation of the sentence or the Markdown link around the address. */
function addressIn(text: string): string | undefined {
  const found = WEB_ADDRESS.exec(text)?.[0].replace(/[.,;:]$/, "");
  const url = found?.includes("(") ? found.replace(/\)\)$/, ")") : found?.replace(/\).*/, "");
  return isWebAddress(url) ? url : undefined;
}

function titleIn(text: string): string | undefined {
  const [firstLine = ""] = text.trimStart().split(/\n|https?:/, 1);
  const named = TITLE_LINE.exec(text)?.[1] ?? MARKDOWN_LINK.exec(text)?.[1];
  const plain = firstLine.slice(0, 300).replace(/^[\s#*-]*(\d+\.)?|[\s(:*-]+$/g, "");
  return (named ?? plain).trim() || undefined;
}

function isWebAddress(value: unknown): value is string {
  return typeof value === "string" && /^https?:\/\//.test(value) && URL.canParse(value);
}
