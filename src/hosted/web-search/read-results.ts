import { isJsonObject, JsonNesting, parseJson } from "../../base/json.ts";

/** One page that a search has found. `text` is the part of the tool's output that is about it. */
export interface SearchResult {
  type: "text_result";
  url: string;
  title: string;
  text: string;
}

export const MAX_RESULTS = 100;
/** How many paragraphs or lines, and how many JSON values, are read of one output. */
const MAX_RECORDS = 5000;
const MAX_VALUES = 100_000;
/** How deep in a JSON output the results are looked for. */
const MAX_DEPTH = 4;

const URL_FIELDS = ["url", "link", "href"];
const WEB_ADDRESS = /https?:\/\/[^\s<>"\]]+/;
const TITLE_LINE = /^[ \t*-]{0,8}title:[ \t*]{0,8}(.+)/im;
const MARKDOWN_LINK = /\[([^[\]\n]{1,300})\]\(https?:/;

/**
 * Finds the pages in a search tool's output. MCP has no form for them, so servers write JSON, or a
 * paragraph or a line for each page.
 * `onUnread` is called if the output may hold further pages.
 */
export function readResults(output: string, onUnread?: () => void): SearchResult[] {
  const results: SearchResult[] = [];
  let valuesLeft = MAX_VALUES;
  let isComplete = true;

  /** Returns false if the text is to be read as prose instead. */
  function addJson(text: string): boolean {
    valuesLeft -= new JsonNesting().feed(text).values;
    if (valuesLeft < 0) return true;
    const json = parseJson(text);
    for (const result of fromJson(json, 0)) if (results.push(result) > MAX_RESULTS) break;
    return json !== undefined;
  }

  if (!/^\s*[[{]/.test(output) || !addJson(output)) {
    const records = recordsIn(output);
    isComplete = records.length < MAX_RECORDS;
    valuesLeft = MAX_VALUES;
    for (const text of records) {
      if (results.length > MAX_RESULTS) break;
      if (!text.startsWith("{") || !addJson(text)) addProse(text, results);
    }
  }
  if (!isComplete || valuesLeft < 0 || results.length > MAX_RESULTS) onUnread?.();
  return results.slice(0, MAX_RESULTS);
}

function* fromJson(value: unknown, depth: number): Generator<SearchResult> {
  if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return;
  const url = isJsonObject(value) && URL_FIELDS.map((field) => value[field]).find(isWebAddress);
  if (!url) {
    for (const each of Object.values(value)) yield* fromJson(each, depth + 1);
    return;
  }

  const fields = Object.entries(value).filter(([, each]) => typeof each === "string");
  const text = fields.map(([name, each]) => `${name}: ${each}`).join("\n");
  const title = [value.title, value.name].find((each) => typeof each === "string");
  yield { type: "text_result", url, title: title || url, text };
}

/** A text without an address belongs to the page before it. */
function addProse(text: string, results: SearchResult[]): void {
  const url = addressIn(text);
  const last = results.at(-1);
  if (url) results.push({ type: "text_result", url, title: titleIn(text) ?? url, text });
  else if (last && text.trim() !== "") last.text += `\n${text}`;
}

/** Splits a text before each line that gives a title, or else into paragraphs, or else into lines. */
function recordsIn(output: string): string[] {
  const titleAt = output.search(TITLE_LINE);
  if (titleAt !== -1 && titleAt < output.search(WEB_ADDRESS)) {
    return output.split(/\n(?=[ \t*-]{0,8}title:)/i, MAX_RECORDS).map((record) => record.trim());
  }
  const splits = [output.split(/\r?\n\r?\n/, MAX_RECORDS), output.split("\n", MAX_RECORDS)];
  const hasSeveral = (texts: string[]) => texts.filter((each) => WEB_ADDRESS.test(each)).length > 1;
  return splits.find(hasSeveral) ?? splits.find(({ length }) => length === MAX_RECORDS) ?? [output];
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
