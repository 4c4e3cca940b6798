import { format } from "@cfworker/json-schema";

const FROM_LIBRARY = ["date", "time", "date-time", "email", "hostname", "ipv4", "ipv6", "uuid"];

/** ISO 8601 allows the fractions and the gaps between units that the library refuses. */
const DURATION =
  /^[-+]?P(?!$)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?!$)(\d+H)?(\d+M)?(\d+([.,]\d+)?S)?)?$/;

/**
 * The formats that are enforced: those of OpenAI's structured outputs, and `uri`. Each takes time
 * linear in the string. Any other format is an annotation.
 */
export const FORMATS = new Map<string, ((text: string) => boolean) | undefined>([
  ...FROM_LIBRARY.map((name) => [name, format[name]] as const),
  ["duration", (text) => DURATION.test(text)],
  // Clients' own URL types accept spaces and any script, so only the scheme is required.
  ["uri", (text) => /^[a-z][a-z\d+.-]*:/i.test(text)],
]);
