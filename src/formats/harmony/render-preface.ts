import { newGrowthBudget } from "../../protocol/json-schema/resolve.ts";
import type { TextFormat } from "../../protocol/request.ts";
import type { FunctionTool } from "../../protocol/tools.ts";
import type { ModelCall } from "../../turn/backend.ts";
import { renderType } from "./render-type.ts";
import { simplifySchema } from "./simplify-schema.ts";

type Request = ModelCall["request"];

/** The model knows three levels. */
const EFFORTS = {
  none: "low",
  minimal: "low",
  low: "low",
  medium: "medium",
  high: "high",
  xhigh: "high",
  max: "high",
};

/** The model was trained on these very words. */
export function systemText({ reasoning }: Request, hasFunctions: boolean): string {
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

/** What the first developer message is made of. */
export interface Brief {
  instructions: string[];
  format: TextFormat | undefined;
  functions: FunctionTool[];
}

/** Empty when there is nothing to say. */
export function developerText({ instructions, format, functions }: Brief): string {
  const told = paragraphs([...instructions, formatText(format)]);
  return paragraphs([told && instructionsText(told), toolsText(functions)]);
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
