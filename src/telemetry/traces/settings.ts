import * as z from "zod";
import { duration } from "../../base/duration.ts";
import { MIB } from "../../protocol/limits.ts";

/** The `traces` section of the configuration, with its defaults. */
export const tracesSchema = z.strictObject({
  capture: z.enum(["off", "problems", "all"]).default("off"),
  unstored: z.boolean().default(false),
  max_age: duration.prefault("24h"),
  turn_bytes: z
    .int()
    .min(4096)
    .default(4 * MIB),
  total_bytes: z
    .int()
    .min(4096)
    .default(256 * MIB),
});

export type TraceSettings = z.output<typeof tracesSchema>;
