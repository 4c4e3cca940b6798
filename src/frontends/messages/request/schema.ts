import * as z from "zod";
import { dispatch, jsonObject, listOf, optional, typeOf } from "../../../base/zod-schemas.ts";
import { reasoningEffort } from "../../../protocol/output-options.ts";
import { modelName } from "../../../protocol/request.ts";
import { toolName } from "../../../protocol/tools.ts";
import { MAX_STOP_LENGTH, MAX_STOP_SEQUENCES } from "../../../protocol/turn-options.ts";
import { assistantBlock, textBlock, textOrBlocks, userBlock } from "./blocks.ts";

const message = z.discriminatedUnion(
  "role",
  [
    z.object({ role: z.literal("user"), content: textOrBlocks(userBlock) }),
    z.object({ role: z.literal("assistant"), content: textOrBlocks(assistantBlock) }),
    z.object({ role: z.literal("system"), content: textOrBlocks(textBlock) }),
  ],
  "expected one of 'user', 'assistant', 'system'",
);

const anyTool = z.object({ name: toolName, defer_loading: optional(z.boolean()) });

const customTool = anyTool.extend({
  description: optional(z.string()),
  input_schema: jsonObject,
  input_examples: optional(listOf(jsonObject)),
  strict: optional(z.boolean()),
});

/** A tool that Anthropic defines, with a type such as `web_search_20250305`. */
const datedTool = anyTool.extend({
  type: z
    .string()
    .regex(
      /^[a-z_]{1,64}_\d{8}$|^tool_search_tool_(regex|bm25)$/,
      "expected 'custom', or one of Anthropic's dated types",
    ),
  max_uses: optional(z.int().min(1)),
  allowed_domains: optional(listOf(z.string())),
  blocked_domains: optional(listOf(z.string())),
  user_location: optional(jsonObject),
});

const tool = dispatch((value) =>
  (typeOf(value) ?? "custom") === "custom" ? customTool : datedTool,
);

const parallelism = { disable_parallel_tool_use: optional(z.boolean()) };

const toolChoice = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.enum(["auto", "any", "none"]), ...parallelism }),
    z.object({ type: z.literal("tool"), name: z.string(), ...parallelism }),
  ],
  "expected one of 'auto', 'any', 'tool', 'none'",
);

const display = optional(z.string());

const thinking = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.literal("enabled"), budget_tokens: z.int().min(1), display }),
    z.object({ type: z.enum(["adaptive", "between_tools", "disabled"]), display }),
  ],
  "expected one of 'adaptive', 'enabled', 'between_tools', 'disabled'",
);

const format = optional(z.object({ type: z.literal("json_schema"), schema: jsonObject }));

export const messages = listOf(message);

/** The body of `count_tokens`. Fields that are not listed are ignored. */
export const countBody = z.object({
  model: modelName,
  messages: messages.refine((list) => list.length > 0, "expected at least one message"),
  system: optional(textOrBlocks(textBlock)),
  tools: optional(listOf(tool)),
  tool_choice: optional(toolChoice),
  thinking: optional(thinking),
  output_config: optional(z.object({ effort: optional(reasoningEffort), format })),
  /** The name that `output_config.format` had in its beta. */
  output_format: format,
  context_management: optional(
    z.object({
      edits: optional(listOf(z.object({ type: z.string(), keep: z.unknown().optional() }))),
    }),
  ),
  mcp_servers: optional(listOf(jsonObject)),
  thread: optional(z.unknown()),
});

export const createBody = countBody.extend({
  max_tokens: z.int().min(0),
  stream: optional(z.boolean()),
  stop_sequences: optional(
    listOf(z.string().min(1).max(MAX_STOP_LENGTH)).refine(
      (list) => list.length <= MAX_STOP_SEQUENCES,
      `expected at most ${MAX_STOP_SEQUENCES} sequences`,
    ),
  ),
  temperature: optional(z.number().min(0).max(2)),
  top_p: optional(z.number().min(0).max(1)),
  top_k: optional(z.int().min(0)),
});

export type MessagesBody = z.output<typeof countBody> & Partial<z.output<typeof createBody>>;
export type MessageParam = z.output<typeof message>;
export type ToolParam = z.output<typeof tool>;
export type DatedTool = z.output<typeof datedTool>;
