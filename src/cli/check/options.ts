import { DEFAULT_TIMEOUT_SECONDS, type ProbeOptions } from "../../check/probes/options.ts";

/** The flags of `callsign check`, as they were typed. A flag that was not given is absent. */
export interface CheckOptions extends ProbeOptions {
  json?: boolean;
}

export const FLAGS = [
  ["--model <name>", "URL: the model to ask (without it, the server's models are listed)"],
  [
    "--protocol <name>",
    "URL: responses, messages, anthropic, gemini, or chat for an engine's profile settings (default: by the URL, or responses)",
  ],
  ["--api-key <key>", "URL: the server's key (default: CALLSIGN_API_KEY)"],
  ["--google-credentials <file>", "URL: on Vertex, a key file or 'default'"],
  ["--save <folder>", "URL: write each request and its raw reply there, without the key"],
  ["--timeout <seconds>", `URL: the time for each reply (default: ${DEFAULT_TIMEOUT_SECONDS})`],
  ["--json", "print one JSON object, for scripts"],
] as const;

/** The flags that apply only to a URL, by the name of their option. */
export const URL_FLAGS = {
  model: "--model",
  protocol: "--protocol",
  apiKey: "--api-key",
  googleCredentials: "--google-credentials",
  save: "--save",
  timeout: "--timeout",
} satisfies Record<keyof ProbeOptions, string>;
