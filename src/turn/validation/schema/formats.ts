import { format } from "@cfworker/json-schema";

const AS_THEY_ARE = ["date", "time", "date-time", "email", "hostname", "ipv4", "ipv6", "uuid"];

// ISO 8601 allows the fractions and the gaps between units that the library's `duration` refuses.
format["ISO 8601 duration"] = (text) =>
  /^[-+]?P(?!$)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?!$)(\d+H)?(\d+M)?(\d+([.,]\d+)?S)?)?$/.test(text);
// Clients' own URL types accept spaces and any script, so only the scheme is required.
format["absolute URI"] = (text) => /^[a-z][a-z\d+.-]*:/i.test(text);

/**
 * The formats that are enforced, each with its name in the library: those of OpenAI's structured
 * outputs, and `uri`. Any other format is an annotation.
 */
export const FORMATS = new Map<unknown, string>([
  ...AS_THEY_ARE.map((name) => [name, name] as const),
  ["duration", "ISO 8601 duration"],
  ["uri", "absolute URI"],
]);
