/** The command's flags, as they were typed. One that was not is absent. */
export interface Options {
  json?: boolean;
  model?: string;
  protocol?: string;
  apiKey?: string;
  save?: string;
  timeout?: string;
}

export const DEFAULT_TIMEOUT_SECONDS = 120;

export const FLAGS = [
  ["--model <name>", "URL: the model to ask (without it, the server's models are listed)"],
  ["--protocol <name>", "URL: responses (default), or chat for an engine's profile settings"],
  ["--api-key <key>", "URL: the server's key (default: CALLSIGN_API_KEY)"],
  ["--save <folder>", "URL: write each request and its raw reply there, without the key"],
  ["--timeout <seconds>", `URL: the time for each reply (default: ${DEFAULT_TIMEOUT_SECONDS})`],
  ["--json", "print one JSON object, for scripts"],
] as const;

export const LIVE_FLAGS = {
  model: "--model",
  protocol: "--protocol",
  apiKey: "--api-key",
  save: "--save",
  timeout: "--timeout",
} satisfies Record<Exclude<keyof Options, "json">, string>;
