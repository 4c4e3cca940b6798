import type { JsonObject } from "../../base/json.ts";
import { parseTemplate } from "./jinja.ts";

/**
 * Renders a small made-up context, to learn how a template behaves. Returns undefined if the
 * template raises an error.
 */
export type TemplateProbe = (variables: JsonObject) => string | undefined;

export const PROBE_QUESTION = { role: "user", content: "Hello" };

/** The fields in which templates look for the reasoning of an assistant message. */
export const REASONING_FIELDS = ["reasoning_content", "reasoning", "thinking", "tool_plan"];

/** The source of a pattern that matches any tag, such as `<think>` or `[ARGS]`. */
export const TAG = String.raw`<[^<>\s]+>|\[[^[\]\s]+\]`;

export function probeFor(source: string, namedTokens: Record<string, string>): TemplateProbe {
  const template = parseTemplate(source);
  return (variables) => {
    try {
      return template.render({ ...variables, ...namedTokens });
    } catch {
      return undefined;
    }
  };
}
