import { secret, toUpstream, upstreamSchema } from "../../config/upstream-schema.ts";
import { isGrpc, upstreamUrl } from "../../config/upstream-url.ts";
import type { RoutedUpstream } from "../../routing/connect-upstreams.ts";
import type { ReplyFormat } from "../detect-format.ts";
import { UncheckableError } from "../report/outcome.ts";
import { DEFAULT_TIMEOUT_SECONDS, type ProbeOptions } from "./options.ts";

const LONGEST_TIMEOUT_SECONDS = 86_400;

export interface ProbeTarget {
  root: URL;
  /** The API that `--protocol` names. */
  format: ReplyFormat;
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
  const { protocol = "responses", timeout = DEFAULT_TIMEOUT_SECONDS, save } = options;
  // Variables such as OPENAI_API_KEY are never read, because the URL may belong to anybody.
  const key = (options.apiKey ?? env.CALLSIGN_API_KEY) || undefined;
  const seconds = Number(timeout);
  const root = upstreamUrl.safeParse(url).data;

  if (!root || isGrpc(root)) {
    throw new UncheckableError(
      "expected one URL such as http://127.0.0.1:8000/v1, with any key in --api-key.",
    );
  }
  if (protocol !== "responses" && protocol !== "messages" && protocol !== "chat") {
    throw new UncheckableError("--protocol: expected messages, responses or chat.");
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

  // A URL that names the route itself leaves no doubt about where the root is.
  const [, prefix] = /^(.*)\/messages\/*$/.exec(new URL(url).pathname) ?? [];
  if (protocol === "messages" && prefix !== undefined) root.pathname = prefix;

  // Only the Chat probes go through the router's backend. The others use just the key and profile.
  const settings = upstreamSchema.parse({
    name: "engine",
    urls: [url],
    protocol: protocol === "chat" ? "chat" : "responses",
    api_key: key,
  });
  const timeouts = { connect: seconds, first_byte: seconds, idle: seconds };
  return {
    root,
    format: protocol,
    upstream: toUpstream(settings, timeouts),
    seconds,
    folder: save,
  };
}
