import * as z from "zod";
import { FAMILY_NAMES } from "../../formats/families/registry.ts";
import type { Upstream } from "../upstream.ts";

/** The values of the `tool_parser` setting. */
export const TOOL_PARSERS = FAMILY_NAMES;

/** The configuration keys that only the token-level protocols have. */
export const tokenSettingsSchema = z.object({
  format: z.enum(["harmony", "template"]).optional(),
  tokenizer: z.string().min(1).optional(),
  chat_template: z.string().min(1).optional(),
  tool_parser: z.enum(TOOL_PARSERS).optional(),
});

/** An upstream of a token-level protocol, with its own settings typed. */
export interface TokenUpstream extends Upstream {
  tokens: z.output<typeof tokenSettingsSchema>;
}
