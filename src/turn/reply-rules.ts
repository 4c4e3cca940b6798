import type { OpenCallScanner } from "./pipeline/call-scanner.ts";

/** How the pipeline treats the replies of one upstream. docs/calls.md describes each setting. */
export interface ReplyRules {
  /** Whether leaked calls are recovered, mistakes are mended, and the model is asked again. */
  mendsCalls: boolean;
  /** Whether arguments go to the client as they arrive, which leaves no chance to mend them. */
  streamsArguments: boolean;
  /** Whether a reply with neither text nor a call is a success. */
  acceptsEmptyReply: boolean;
  /** Whether a reply that keeps repeating itself is ended. */
  stopsLoops: boolean;
  openCallScanner: OpenCallScanner;
}
