import { openCallScanner } from "../formats/families/call-scanner.ts";
import type { ReplyRules } from "../turn/reply-rules.ts";
import type { Upstream } from "./upstream.ts";

/** Says how the pipeline is to treat the replies of an upstream. */
export function replyRulesOf({
  profile,
  maxOutputTokens,
}: Pick<Upstream, "profile" | "maxOutputTokens">): ReplyRules {
  return {
    mendsCalls: profile.mend_calls,
    streamsArguments: profile.stream_arguments,
    acceptsEmptyReply: profile.accept_empty_reply,
    stopsLoops: profile.stop_loops,
    takesFormatWithTools: profile.format_with_tools,
    maxOutputTokens,
    openCallScanner,
  };
}
