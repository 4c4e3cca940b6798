import { isJsonObject } from "../base/json.ts";
import { show } from "./describe.ts";
import type { Report } from "./finding.ts";
import { fitsDepth, type JsonObject, MAX_DEPTH } from "./json.ts";

export interface StreamEvent {
  position: number;
  type: string;
  body: JsonObject;
}

/** Which ends of a stream its recording may lack. */
export interface Extent {
  isResumed?: boolean;
  isCut?: boolean;
}

/**
 * Reads each event as a client would receive it. All that leaves here is plain JSON of bounded
 * depth, which is why no later check can throw.
 */
export function readEvents(values: readonly unknown[], report: Report): StreamEvent[] {
  const events: StreamEvent[] = [];

  for (const [position, value] of values.entries()) {
    const body = copyAsJson(value);

    if (body === undefined) {
      report("event-readable", position, `expected JSON of at most ${MAX_DEPTH} levels`);
    } else if (isJsonObject(body) && typeof body.type === "string") {
      events.push({ position, type: body.type, body });
    } else {
      report("event-readable", position, `expected an object with a type, got ${show(body)}`);
    }
  }

  return events;
}

function copyAsJson(value: unknown): unknown {
  try {
    const copy: unknown = JSON.parse(JSON.stringify(value));

    return fitsDepth(copy) ? copy : undefined;
  } catch {
    return undefined;
  }
}

/** Under Open Responses a keepalive is an extension, and so has a prefix. */
export function isKeepalive(type: string): boolean {
  return type === "keepalive" || type.endsWith(":keepalive");
}
