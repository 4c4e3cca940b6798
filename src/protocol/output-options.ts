import * as z from "zod";
import { jsonObject, optional } from "../base/zod-schemas.ts";
import { EFFORTS } from "./efforts.ts";

// The options that a request sets, and that a `configuration_update` item can set again.

export const textFormat = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.literal("text") }),
    z.object({ type: z.literal("json_object") }),
    z.object({
      type: z.literal("json_schema"),
      name: z
        .string()
        .max(64)
        .regex(/^[\w-]+$/, "expected a name made of letters, digits, '_' and '-'"),
      description: optional(z.string()),
      schema: jsonObject,
      strict: optional(z.boolean()),
    }),
  ],
  "expected one of 'text', 'json_object', 'json_schema'",
);

export const reasoningEffort = z.enum(EFFORTS);

/** The fields of a `configuration_update` item. */
export const configurationFields = z.object({
  reasoning: optional(z.looseObject({ effort: optional(reasoningEffort) })),
  text: optional(z.looseObject({ format: optional(textFormat) })),
});
