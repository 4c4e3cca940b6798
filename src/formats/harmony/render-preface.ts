import { newGrowthBudget } from "../../protocol/json-schema/resolve.ts";
import type { TextFormat } from "../../protocol/request.ts";
import type { FunctionTool } from "../../protocol/tools.ts";
import type { ModelCall } from "../../turn/backend.ts";
import { renderType } from "./render-type.ts";
import { simplifySchema } from "./simplify-schema.ts";

/** Maps each reasoning effort to one of the three that gpt-oss knows. */
const EFFORTS = {
  none: "low",
  minimal: "low",
  low: "low",
  medium: "medium",
  high: "high",
  xhigh: "high",
  max: "high",
};

/** Returns the system message. Do not reword it: the model was trained on this exact text. */
export function systemText({ reasoning }: ModelCall["request"], hasFunctions: boolean): string {
  const channels = hasFunctions ? "analysis, commentary, final" : "analysis, final";
  return [
    "You are ChatGPT, a large language model trained by OpenAI.",
    "Knowledge cutoff: 2024-06",
    `Current date: ${new Date().toISOString().slice(0, 10)}`,
    "",
    `Reasoning: ${EFFORTS[reasoning?.effort ?? "medium"]}`,
    "",
    `# Valid channels: ${channels}. Channel must be included for every message.`,
    ...(hasFunctions
      ? ["Calls to these tools must go to the commentary channel: 'functions'."]
      : []),
  ].join("\n");
}

/** The contents of the first developer message. */
export interface DeveloperContent {
  instructions: string[];
  format: TextFormat | undefined;
  functions: FunctionTool[];
}

/** Returns the first developer message, or "" if there are no instructions, format or tools. */
export function developerText({ instructions, format, functions }: DeveloperContent): string {
  const combined = paragraphs([...instructions, formatText(format)]);
  return paragraphs([combined && instructionsText(combined), toolsText(functions)]);
}

export function instructionsText(text: string): string {
  return `# Instructions\n\n${text}`;
}

function formatText(format: TextFormat | undefined): string {
  if (format?.type !== "json_schema") return "";
  const { name, description, schema } = format;
  return `# Response Formats\n\n## ${name}\n\n${comment(description)}${JSON.stringify(schema)}`;
}

function toolsText(functions: FunctionTool[]): string {
  if (functions.length === 0) return "";

  const budget = newGrowthBudget();
  const declarations = functions.map(({ name, description, parameters }) => {
    const signature = parameters ? `_: ${renderType(simplifySchema(parameters, budget))}` : "";
    return `${comment(description)}type ${name} = (${signature}) => any;`;
  });
  const namespace = ["namespace functions {", ...declarations, "} // namespace functions"];
  return paragraphs(["# Tools", "## functions", ...namespace]);
}

function comment(text: string | null | undefined): string {
  const lines = text?.split(/\r?\n/) ?? [];
  if (lines.at(-1) === "") lines.pop();
  return lines.map((line) => `// ${line}\n`).join("");
}

function paragraphs(texts: string[]): string {
  return texts.filter(Boolean).join("\n\n");
}
