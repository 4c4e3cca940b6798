// What a coding agent sends: its tools, and the files that it has read.
import { fileAt } from "./scripts.ts";

export const LINE =
  '  const total = rows.reduce((sum, row) => sum + row["size"], 0); // per file\n';

const FILE_LINES = 57;

function toolOf(index: number) {
  const field = { type: "string", description: "What the tool should work on. ".repeat(3) };
  return {
    type: "function",
    name: `tool_${index}`,
    description: "Does one job for the agent, and says how it went. ".repeat(8),
    parameters: { type: "object", properties: { city: field, path: field, mode: field } },
  };
}

export const AGENT_TOOLS = Array.from({ length: 20 }, (_, index) => toolOf(index));

export const TASK = "Read each file in turn";

const startOf = (step: number) => `Start of file ${step}.`;
const endOf = (step: number) => `End of file ${step}.`;

/** The output of a chain's call. With that call and its sentence, a step adds 5 kB. */
export function fileText(task: string, step: number): string {
  // The task's name keeps a cache from finding one chain's text in another.
  return `${startOf(step)} ${task}\n${LINE.repeat(FILE_LINES)}${endOf(step)}`;
}

/**
 * Counts the steps of a chain that reached the engine whole and in order: the call, and then its
 * output. It searches the prompt, so it reads JSON and a rendered template alike. It gives -1 if
 * the task or the tools are missing.
 */
export function countSteps(prompt: string): number {
  let at = prompt.indexOf(TASK);
  if (at < 0 || !prompt.includes(AGENT_TOOLS.at(-1).name)) return -1;

  for (let step = 0; ; step++) {
    const call = prompt.indexOf(fileAt(step), at);
    const start = prompt.indexOf(startOf(step), call);
    at = prompt.indexOf(endOf(step), start);
    if (call < 0 || start < 0 || at - start < LINE.length * FILE_LINES) return step;
  }
}
