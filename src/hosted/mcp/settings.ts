import * as z from "zod";
import { seconds } from "../../base/duration.ts";
import { BINDABLE_TOOLS } from "../../protocol/tools.ts";
import { parseServerUrl } from "./client/address.ts";

const NO_URL = "expected a URL such as http://127.0.0.1:9000/mcp, without a user or a password";

const REPLY_BYTES = 8 * 1024 * 1024;

const url = z.string().refine(parseServerUrl, NO_URL);

const texts = z.record(z.string(), z.string());

const server = z
  .strictObject({
    url: url.optional(),
    headers: texts.default({}),
    command: z.string().min(1).optional(),
    args: z.array(z.string()).default([]),
    env: texts.default({}),
  })
  .refine(({ url, command }) => !url !== !command, "expected either a 'url' or a 'command'");

/** Binds one of OpenAI's tools to a server's tool. `argument` takes what the model has written. */
function binding(argument: string) {
  return z.strictObject({
    server: z.string(),
    tool: z.string(),
    argument: z.string().default(argument),
  });
}

/** The `mcp` section of the configuration. */
export const mcpSchema = z
  .strictObject({
    allow: z.array(url).default([]),
    servers: z.record(z.string(), server).default({}),
    web_search: binding("query").optional(),
    code_interpreter: binding("code").extend({ files_argument: z.string().optional() }).optional(),
    image_generation: binding("prompt").optional(),
    timeout: seconds.default(60),
    max_calls: z.int().positive().default(50),
    reply_bytes: z.int().positive().default(REPLY_BYTES),
    turn_bytes: z.int().positive().optional(),
    max_processes: z.int().positive().default(32),
    max_connections: z.int().min(2).default(1024),
    queue_wait: seconds.default(5),
  })
  .superRefine((settings, context) => {
    for (const type of BINDABLE_TOOLS) {
      const bound = settings[type];
      if (!bound || Object.hasOwn(settings.servers, bound.server)) continue;
      const message = "expected one of the names under mcp.servers";
      context.addIssue({ code: "custom", message, path: [type, "server"] });
    }
  })
  .transform(({ turn_bytes, ...rest }) => ({
    ...rest,
    turn_bytes: turn_bytes ?? 2 * Math.max(rest.reply_bytes, REPLY_BYTES),
  }));

export type McpSettings = z.output<typeof mcpSchema>;
export type ServerSettings = z.output<typeof server>;
export type Binding = z.output<ReturnType<typeof binding>>;
