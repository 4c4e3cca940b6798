import type { JsonObject } from "../../../base/json.ts";

// Anthropic defines some tools that the client runs. Its models know them by training, so a request
// has no schema for them. Any other model has to be given one.

interface ToolDefinition {
  description: string;
  parameters: JsonObject;
}

const text = (description: string) => ({ type: "string", description });

const EDITING_FIELDS = {
  path: text("The path of the file or the directory."),
  view_range: {
    type: "array",
    items: { type: "integer" },
    description: "For view: the first and the last line, counted from 1.",
  },
  file_text: text("For create: the whole text of the file."),
  old_str: text("For str_replace: the text to replace, which must occur exactly once."),
  new_str: text("For str_replace: the text to put in its place."),
  insert_line: { type: "integer", description: "For insert: the line to insert after, or 0." },
  insert_text: text("For insert: the text to insert."),
};

const EDITING_COMMANDS = ["view", "create", "str_replace", "insert"];

/** The definitions, by a tool's type without its date. */
export const CLIENT_TOOLS = new Map<string, ToolDefinition>([
  [
    "bash",
    {
      description: "Runs a command in a bash shell, whose state lasts from call to call.",
      parameters: {
        type: "object",
        properties: {
          command: text("The command to run."),
          restart: { type: "boolean", description: "Starts a new shell instead." },
        },
      },
    },
  ],
  [
    "text_editor",
    {
      description: "Views, creates and edits files.",
      parameters: {
        type: "object",
        properties: { command: { type: "string", enum: EDITING_COMMANDS }, ...EDITING_FIELDS },
        required: ["command", "path"],
      },
    },
  ],
  [
    "computer",
    {
      description: "Uses a computer's screen, mouse and keyboard.",
      parameters: {
        type: "object",
        properties: {
          action: text("What to do, such as screenshot, left_click, mouse_move, type or key."),
          coordinate: {
            type: "array",
            items: { type: "integer" },
            description: "x and y in pixels.",
          },
          text: text("For type and key: the text, or the keys."),
        },
        required: ["action"],
      },
    },
  ],
  [
    "memory",
    {
      description:
        "Keeps notes between conversations, as files under /memories. View that directory first.",
      parameters: {
        type: "object",
        properties: {
          command: { type: "string", enum: [...EDITING_COMMANDS, "delete", "rename"] },
          ...EDITING_FIELDS,
          old_path: text("For rename: the present path."),
          new_path: text("For rename: the new path."),
        },
        required: ["command"],
      },
    },
  ],
]);
