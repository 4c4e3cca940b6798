import type { Item, Message } from "../../../src/protocol/items.ts";
import { asText } from "../format.ts";

const NOT_INCLUDED =
  "The item does not hold the result, because the request's include did not ask for it.";

interface HostedTexts {
  input: unknown;
  /** Undefined if the item does not hold its result. */
  output: string | undefined;
}

type Fields = Record<string, unknown>;

/** Describes each element of a list. Undefined if the value is no list. */
function each(list: unknown, describe: (element: Fields) => string, none: string) {
  return Array.isArray(list) ? list.map(fieldsOf).map(describe).join("\n\n") || none : undefined;
}

function fieldsOf(value: unknown): Fields {
  return typeof value === "object" ? { ...value } : {};
}

function textsOf(item: Item): HostedTexts | undefined {
  switch (item.type) {
    case "file_search_call":
      return {
        input: Array.isArray(item.queries) ? item.queries.join("\n") : "",
        output: each(
          item.results,
          ({ filename, score, text }) => `${filename} (score ${Number(score).toFixed(2)})\n${text}`,
          "Nothing was found.",
        ),
      };
    case "web_search_call": {
      const { query, sources } = fieldsOf(item.action);
      const describe = ({ title, url }: Fields) => [title, url].filter(Boolean).join("\n");
      return {
        input: query ?? item.action,
        output: each(item.results ?? sources, describe, "No page was found."),
      };
    }
    case "code_interpreter_call":
      return {
        input: item.code,
        output: each(
          item.outputs,
          ({ logs }) => `${logs ?? "[an image]"}`,
          "The code printed nothing.",
        ),
      };
    case "image_generation_call":
      return { input: item.revised_prompt, output: item.result ? "[an image]" : undefined };
    default:
      return undefined;
  }
}

/** What a call of one of OpenAI's hosted tools was asked, and what it gave. Undefined for any other item. */
export function hostedTextsOf(item: Item): { input: string; output: string } | undefined {
  const texts = textsOf(item);
  if (!texts) return undefined;
  const otherwise = item.status === "completed" ? NOT_INCLUDED : asText(item.status ?? "");
  return { input: asText(texts.input ?? ""), output: texts.output ?? otherwise };
}

/** The files and the pages that a message cites, each once. */
export function citedIn({ content }: Message): string[] {
  const annotations = content.flatMap((part) =>
    part.type === "output_text" ? part.annotations : [],
  );
  const names = annotations.map(({ filename, url }) => filename ?? url);
  return [...new Set(names.filter((name) => typeof name === "string"))];
}
