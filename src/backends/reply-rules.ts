import { openCallScanner } from "../formats/families/call-scanner.ts";
import type { ReplyRules } from "../turn/reply-rules.ts";
import type { Profile } from "./profile.ts";

/** Says how the pipeline is to treat the replies of an upstream with this profile. */
export function replyRulesOf(profile: Profile): ReplyRules {
  return {
    mendsCalls: profile.mend_calls,
    streamsArguments: profile.stream_arguments,
    acceptsEmptyReply: profile.accept_empty_reply,
    stopsLoops: profile.stop_loops,
    openCallScanner,
  };
}
