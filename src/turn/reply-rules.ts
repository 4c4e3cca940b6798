import { isHosted } from "../protocol/tools.ts";
import type { ModelCall } from "./backend.ts";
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
  /** Whether the engine can enforce an answer's format and still let the model call tools. */
  takesFormatWithTools: boolean;
  /** The most tokens that one call of the model may generate, whatever the client asks for. */
  maxOutputTokens: number | undefined;
  openCallScanner: OpenCallScanner;
}

/**
 * Whether the engine is only told of the answer's format, because its grammar would bind from the
 * first token and so allow no call. A provider that runs tools itself has no such grammar.
 */
export function withholdsFormat(
  { tools, toolChoice }: ModelCall,
  takesFormatWithTools: boolean,
): boolean {
  return (
    !takesFormatWithTools && tools.length > 0 && toolChoice !== "none" && !tools.some(isHosted)
  );
}
