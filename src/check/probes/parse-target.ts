import { DEFAULT_TIMEOUT_SECONDS, type Options } from "../../cli/check/options.ts";
import { secret, toUpstream, upstreamSchema } from "../../config/upstream-schema.ts";
import { isGrpc, upstreamUrl } from "../../config/upstream-url.ts";
import type { RoutedUpstream } from "../../routing/connect-upstreams.ts";
import { Uncheckable } from "../outcome.ts";

const LONGEST_TIMEOUT_SECONDS = 86_400;

export interface Target {
  /** The root of the API. */
  root: URL;
  /** The server as `callsign serve` would see it, were it given this URL and nothing else. */
  upstream: RoutedUpstream;
  seconds: number;
  folder: string | undefined;
}

/** No message quotes a value, because a key may have been typed in its place. */
export function parseTarget(url: string, options: Options, env: NodeJS.ProcessEnv): Target {
  const { protocol = "responses", timeout = DEFAULT_TIMEOUT_SECONDS, save } = options;
  // A provider's own variable is never read: the URL may be anybody's.
  const key = (options.apiKey ?? env.CALLSIGN_API_KEY) || undefined;
  const seconds = Number(timeout);
  const root = upstreamUrl.safeParse(url).data;

  if (!root || isGrpc(root)) {
    throw new Uncheckable(
      "expected one URL such as http://127.0.0.1:8000/v1, with any key in --api-key.",
    );
  }
  if (protocol !== "responses" && protocol !== "chat") {
    throw new Uncheckable("--protocol: expected responses or chat.");
  }
  if (!(seconds > 0 && seconds <= LONGEST_TIMEOUT_SECONDS)) {
    throw new Uncheckable(
      `--timeout: expected seconds, above 0 and up to ${LONGEST_TIMEOUT_SECONDS}.`,
    );
  }
  if (key && !secret.safeParse(key).success) {
    throw new Uncheckable("expected a key of visible ASCII characters, without spaces.");
  }
  if (save === "") throw new Uncheckable("--save: expected a folder.");

  const settings = upstreamSchema.parse({ name: "engine", urls: [url], protocol, api_key: key });
  const timeouts = { connect: seconds, first_byte: seconds, idle: seconds };
  return { root, upstream: toUpstream(settings, timeouts), seconds, folder: save };
}
