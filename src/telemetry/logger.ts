import { type Logger, pino } from "pino";

/** Creates a logger that writes JSON lines to standard output, or readable lines to a terminal. */
export async function createLogger(level: string): Promise<Logger> {
  const options = {
    level,
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  if (!process.stdout.isTTY) return pino(options);

  const { PinoPretty } = await import("pino-pretty");
  return pino(
    options,
    PinoPretty({
      singleLine: true,
      sync: true,
      translateTime: "SYS:HH:MM:ss",
      // A message may quote a client, whose text must not move the cursor or forge a line.
      messageFormat: (line, key) => String(line[key]).replace(/\p{Cc}/gu, " "),
    }),
  );
}
