import { type Logger, pino } from "pino";
import { LogOutput } from "./log-output.ts";

export interface ProcessLog {
  log: Logger;
  /** Ends the process, without waiting long for the log's reader. */
  exit(code?: number): void;
}

/** Creates a logger that writes JSON lines to standard output, or readable lines to a terminal. */
export async function createLogger(level: string): Promise<ProcessLog> {
  const options = {
    level,
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  if (process.stdout.isTTY) {
    return { log: pino(options, await terminalOutput()), exit: (code) => process.exit(code) };
  }

  const output = new LogOutput((lines) => {
    log.error({ lines }, "Log lines were dropped, because the log was not being read.");
  });
  const log = pino(options, output);
  return { log, exit: (code) => output.exit(code) };
}

async function terminalOutput() {
  const { PinoPretty } = await import("pino-pretty");
  return PinoPretty({
    singleLine: true,
    sync: true,
    translateTime: "SYS:HH:MM:ss",
    // A message may quote a client, whose text must not move the cursor or forge a line.
    messageFormat: (line, key) => String(line[key]).replace(/\p{Cc}/gu, " "),
  });
}
