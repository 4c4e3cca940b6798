import { checkFrames } from "./check-frames.ts";
import type { Finding } from "./finding.ts";
import { linesOf, toPassage } from "./frame.ts";
import { readSse } from "./read-sse.ts";

/** Checks the raw SSE body of one whole response, exactly as a server sent it. */
export function checkSse(text: string): { events: unknown[]; findings: Finding[] } {
  return checkFrames([...readSse(linesOf(toPassage(text)))], { ending: "exact" });
}
