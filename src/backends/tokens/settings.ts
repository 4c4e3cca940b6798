import * as z from "zod";
import { FAMILY_NAMES } from "../../formats/families/formats.ts";

/** The values of the `tool_parser` setting. */
export const CALL_FORMAT_NAMES = FAMILY_NAMES;

/** What an upstream of a token-level protocol can be told in the configuration. */
export const tokenSettingsSchema = z.object({
  format: z.enum(["harmony", "template"]).optional(),
  tokenizer: z.string().min(1).optional(),
  chat_template: z.string().min(1).optional(),
  tool_parser: z.enum(CALL_FORMAT_NAMES).optional(),
  context_window: z.int().positive().optional(),
});

export type TokenSettings = z.output<typeof tokenSettingsSchema>;
