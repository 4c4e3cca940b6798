import * as z from "zod";
import { HEADER_NAME, headerValue } from "../../base/headers.ts";
import { isJsonObject } from "../../base/json.ts";
import { dispatch, jsonObject, listOf, optional } from "../../base/zod-schemas.ts";
import { MAX_NAME_LENGTH } from "./limits.ts";

const names = listOf(z.string().max(MAX_NAME_LENGTH));
const filter = z.object({ tool_names: optional(names), read_only: optional(z.boolean()) });
const namesAsFilter = names.transform((tool_names) => ({ tool_names, read_only: undefined }));
const filters = z.object({ always: optional(filter), never: optional(filter) });

const forAll = z.enum(["always", "never"]);

/** The fields of a request's `mcp` tool that Callsign acts on. */
export const mcpDeclaration = z.object({
  server_label: z.string().regex(/^[\w.-]{1,64}$/, "expected up to 64 letters, digits and '_.-'"),
  server_url: optional(z.string()),
  server_description: optional(z.string()),
  authorization: optional(headerValue),
  headers: optional(z.record(z.string().regex(HEADER_NAME), headerValue)),
  allowed_tools: optional(dispatch((value) => (Array.isArray(value) ? namesAsFilter : filter))),
  require_approval: optional(dispatch((value) => (isJsonObject(value) ? filters : forAll))),
});

export type McpDeclaration = z.output<typeof mcpDeclaration>;
export type ToolFilter = z.output<typeof filter>;

const listedTool = z.object({
  name: z.string(),
  description: z.string().nullish(),
  input_schema: jsonObject,
  annotations: jsonObject.nullish(),
});

export const listedTools = listOf(listedTool);

export type McpListedTool = z.output<typeof listedTool>;

const addressed = {
  id: z.string(),
  server_label: z.string(),
  name: z.string(),
  arguments: z.string(),
};

/** The items that Callsign reads back from a history. */
export const mcpItem = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("mcp_list_tools"),
    server_label: z.string(),
    // Only a list that is going to be used is read.
    tools: z.custom<unknown[]>(Array.isArray),
    error: z.unknown().optional(),
  }),
  z.object({
    type: z.literal("mcp_call"),
    ...addressed,
    approval_request_id: z.string().nullish(),
    status: z.unknown().optional(),
    output: z.string().nullish(),
    error: z.unknown().optional(),
  }),
  z.object({
    type: z.literal("mcp_approval_request"),
    ...addressed,
    status: z.unknown().optional(),
  }),
  z.object({
    type: z.literal("mcp_approval_response"),
    approval_request_id: z.string(),
    approve: z.boolean(),
    reason: z.string().nullish(),
  }),
]);

export type McpItem = z.output<typeof mcpItem>;
export type McpCall = Extract<McpItem, { type: "mcp_call" }>;
export type ApprovalRequest = Extract<McpItem, { type: "mcp_approval_request" }>;

export const mcpError = z.discriminatedUnion("type", [
  z.object({ type: z.literal("mcp_tool_execution_error"), content: z.string() }),
  z.object({ type: z.literal("mcp_protocol_error"), code: z.number(), message: z.string() }),
]);

export type McpError = z.output<typeof mcpError>;
