import * as z from "zod";

const SECONDS_IN = new Map(Object.entries({ s: 1, m: 60, h: 3600, d: 86_400 }));
const DURATION = /^[1-9]\d{0,8} ?[smhd]$/;

/** Parses a duration such as `30d` into seconds. */
export const duration = z
  .custom<string>(
    (value) => typeof value === "string" && DURATION.test(value),
    "expected a number and s, m, h or d, such as 30d",
  )
  .transform((text) => Number.parseInt(text, 10) * (SECONDS_IN.get(text.slice(-1)) ?? 1));

/** A time-out in seconds. A day is longer than any model takes, and safely fits in a timer. */
export const seconds = z.number().positive().max(86_400);
