import * as z from "zod";
import { FAMILY_NAMES, familyNamed, PARSER_NAMES } from "../../formats/families/registry.ts";
import type { Upstream } from "../upstream.ts";

/** The usual values of the `tool_parser` setting, which also takes the engines' names for them. */
export const TOOL_PARSERS = FAMILY_NAMES;

/** Maps every value of the `tool_parser` setting to the name of its family. */
export const FAMILY_OF_PARSER = new Map(
  PARSER_NAMES.map((name) => [name, familyNamed(name)?.name]),
);

/** The configuration keys that only the token-level protocols have. */
export const tokenSettingsSchema = z.object({
  format: z.enum(["harmony", "template"]).optional(),
  tokenizer: z.string().min(1).optional(),
  chat_template: z.string().min(1).optional(),
  tool_parser: z.enum(PARSER_NAMES).optional(),
});

/** An upstream of a token-level protocol, with its own settings typed. */
export interface TokenUpstream extends Upstream {
  tokens: z.output<typeof tokenSettingsSchema>;
}
