import * as z from "zod";
import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { jsonObject, optional } from "../../base/zod-schemas.ts";
import type { BuiltInCall, OtherItem } from "../../protocol/items.ts";
import type { OtherTool } from "../../protocol/tools.ts";

/**
 * Describes one of OpenAI's client-run tools as a function, for models that were not trained on it.
 */
export interface BuiltInTool {
  callType: BuiltInCall["type"];
  describe(tool: OtherTool): { description: string; parameters: JsonObject };
  /** Reads a function call's arguments into the fields of this tool's own call item. */
  restore: z.ZodType<JsonObject>;
  /** Turns a past call of this tool into a function's arguments. */
  argumentsOf(call: OtherItem): unknown;
}

const text = (description: string) => ({ type: "string", description });
const integer = (description: string) => ({ type: "integer", description });
const texts = (description: string) => ({ type: "array", items: { type: "string" }, description });

function object(required: string[], properties: JsonObject): JsonObject {
  return { type: "object", properties, required };
}

const count = z.int().nonnegative().nullable().default(null);

function withoutNulls(value: unknown): unknown {
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([, each]) => each !== null));
}

const applyPatch: BuiltInTool = {
  callType: "apply_patch_call",
  describe: () => ({
    description: "Creates, updates or deletes one file.",
    parameters: object(["type", "path"], {
      type: { type: "string", enum: ["create_file", "update_file", "delete_file"] },
      path: text("The file's path, relative to the workspace."),
      diff: text(
        "To create: every line of the file, each starting with '+'. To update: hunks without " +
          "line numbers or file headers. Each opens with a line '@@', and its lines start with " +
          "' ' (context, three lines around a change), '-' (removed) or '+' (added).",
      ),
    }),
  }),
  restore: z
    .discriminatedUnion("type", [
      z.object({
        type: z.enum(["create_file", "update_file"]),
        path: z.string(),
        diff: z.string(),
      }),
      z.object({ type: z.literal("delete_file"), path: z.string() }),
    ])
    .transform((operation) => ({ operation })),
  argumentsOf: ({ operation }) => operation,
};

const commandLines = z
  .array(z.string())
  .min(1)
  .or(z.string().transform((line) => [line]));

const shell: BuiltInTool = {
  callType: "shell_call",
  describe: ({ environment }) => ({
    description: `Runs shell commands on the user's machine.${describeSkills(environment)}`,
    parameters: object(["commands"], {
      commands: texts("Whole command lines, run one after another."),
      timeout_ms: integer("How long they may take."),
      max_output_length: integer("The most characters of output to return."),
    }),
  }),
  restore: z
    .object({ commands: commandLines, timeout_ms: count, max_output_length: count })
    .transform((action) => ({ action, environment: null })),
  argumentsOf: ({ action }) => withoutNulls(action),
};

function describeSkills(environment: unknown): string {
  const skills = isJsonObject(environment) ? environment.skills : undefined;
  if (!Array.isArray(skills) || skills.length === 0) return "";
  return `\nTo use one of these skills, read the SKILL.md at its path: ${JSON.stringify(skills)}`;
}

const localShell: BuiltInTool = {
  callType: "local_shell_call",
  describe: () => ({
    description: "Runs one program on the user's machine.",
    parameters: object(["command"], {
      command: texts("The program, then each of its arguments."),
      working_directory: text("Where to run it."),
      timeout_ms: integer("How long it may take."),
    }),
  }),
  restore: z
    .object({
      command: z.array(z.string()).min(1),
      working_directory: optional(z.string()),
      timeout_ms: optional(z.int().nonnegative()),
    })
    .transform((action) => ({ action: { type: "exec", ...action, env: {} } })),
  argumentsOf({ action }) {
    const { command, working_directory, timeout_ms } = isJsonObject(action) ? action : {};
    return withoutNulls({ command, working_directory, timeout_ms });
  },
};

const toolSearch: BuiltInTool = {
  callType: "tool_search_call",
  describe: ({ description, parameters }) => ({
    description:
      typeof description === "string" ? description : "Finds more tools, which you can then call.",
    parameters: isJsonObject(parameters)
      ? parameters
      : object(["query"], { query: text("What the tool should do.") }),
  }),
  restore: jsonObject.transform((given) => ({ execution: "client", arguments: given })),
  argumentsOf: (call) => call.arguments,
};

/** By the tool's type, which is also its name as a function. */
export const BUILT_IN_TOOLS = new Map<string, BuiltInTool>([
  ["apply_patch", applyPatch],
  ["shell", shell],
  ["local_shell", localShell],
  ["tool_search", toolSearch],
]);
