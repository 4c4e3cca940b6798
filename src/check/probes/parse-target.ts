import { isProviderProtocol, protocolShownBy } from "../../config/provider-url.ts";
import {
  findSettingsConflict,
  secret,
  toUpstream,
  upstreamSchema,
} from "../../config/upstream-schema.ts";
import { isGrpc, rootFor, writtenUrl } from "../../config/upstream-url.ts";
import type { RoutedUpstream } from "../../routing/connect-upstreams.ts";
import type { ReplyFormat } from "../detect-format.ts";
import { UncheckableError } from "../report/outcome.ts";
import { DEFAULT_TIMEOUT_SECONDS, type ProbeOptions } from "./options.ts";

const LONGEST_TIMEOUT_SECONDS = 86_400;

/**
 * The values of `--protocol`, each with the API that is probed and the protocol of the upstream
 * whose key header and profile are used. Only the Chat probes go through the router's backend.
 */
const CHOICES = [
  { name: "responses", format: "responses", protocol: "responses" },
  { name: "messages", format: "messages", protocol: "responses" },
  { name: "chat", format: "chat", protocol: "chat" },
  { name: "anthropic", format: "messages", protocol: "anthropic" },
  { name: "gemini", format: "gemini", protocol: "gemini" },
] as const;

export interface ProbeTarget {
  root: URL;
  /** The API that `--protocol` names, or that the URL shows. */
  format: ReplyFormat | "gemini";
  /** The upstream that `callsign serve` would configure if it were given only this URL. */
  upstream: RoutedUpstream;
  /** The time allowed for each reply. */
  seconds: number;
  /** The folder of `--save`. */
  folder: string | undefined;
}

/**
 * Validates the URL and the flags. No error quotes a value, because the user may have typed a key
 * in its place.
 */
export function parseTarget(
  url: string,
  options: ProbeOptions,
  env: NodeJS.ProcessEnv,
): ProbeTarget {
  const { timeout = DEFAULT_TIMEOUT_SECONDS, save, googleCredentials } = options;
  // Variables such as OPENAI_API_KEY are never read, because the URL may belong to anybody.
  const key = (options.apiKey ?? (googleCredentials ? "" : env.CALLSIGN_API_KEY)) || undefined;
  const seconds = Number(timeout);
  const written = writtenUrl.safeParse(url).data;

  if (!written || isGrpc(written)) {
    throw new UncheckableError(
      "expected one URL such as http://127.0.0.1:8000/v1, with any key in --api-key.",
    );
  }
  const wanted = options.protocol ?? protocolShownBy(written) ?? "responses";
  const choice = CHOICES.find(({ name }) => name === wanted);
  if (!choice) {
    throw new UncheckableError(
      "--protocol: expected anthropic, gemini, messages, responses or chat.",
    );
  }
  if (!(seconds > 0 && seconds <= LONGEST_TIMEOUT_SECONDS)) {
    throw new UncheckableError(
      `--timeout: expected seconds, above 0 and up to ${LONGEST_TIMEOUT_SECONDS}.`,
    );
  }
  if (key && !secret.safeParse(key).success) {
    throw new UncheckableError("expected a key of visible ASCII characters, without spaces.");
  }
  if (save === "") throw new UncheckableError("--save: expected a folder.");

  const { name, format, protocol } = choice;
  const settings = parseUpstream(url, protocol, key, googleCredentials);
  const root = rootFor(protocol, written);
  // A URL that names the route itself leaves no doubt about where the root is.
  const [, prefix] = /^(.*)\/messages\/*$/.exec(written.pathname) ?? [];
  if (name === "messages" && prefix !== undefined) root.pathname = prefix;

  const timeouts = { connect: seconds, first_byte: seconds, idle: seconds };
  return { root, format, upstream: toUpstream(settings, timeouts), seconds, folder: save };
}

function parseUpstream(url: string, protocol: string, key?: string, credentials?: string) {
  if (credentials !== undefined && !isProviderProtocol(protocol)) {
    throw new UncheckableError("--google-credentials is for the protocols anthropic and gemini.");
  }
  const { data: settings, error } = upstreamSchema.safeParse({
    name: "engine",
    urls: [url],
    protocol,
    api_key: key,
    ...(credentials !== undefined && { google_credentials: credentials }),
  });
  // The other values have been validated by now.
  if (!settings) throw new UncheckableError(`--google-credentials: ${error.issues[0]?.message}.`);

  const [setting, reason] = findSettingsConflict(settings) ?? [];
  if (!reason) return settings;
  throw new UncheckableError(`${setting === "urls" ? "" : "--google-credentials: "}${reason}.`);
}
