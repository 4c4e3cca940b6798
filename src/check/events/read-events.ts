import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { fitsDepth, MAX_DEPTH } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";

/** An event from the stream under test. Only its `type` has been validated. */
export interface ReceivedEvent {
  position: number;
  type: string;
  body: JsonObject;
}

/** Which ends of a stream its recording may lack: the start if resumed, and the end if cut. */
export interface RecordingBounds {
  isResumed?: boolean;
  isCut?: boolean;
}

/**
 * Copies each event through JSON, as a client would receive it. The result is plain JSON of bounded
 * depth, so that no later check can throw.
 */
export function readEvents(values: readonly unknown[], report: ReportFinding): ReceivedEvent[] {
  const events: ReceivedEvent[] = [];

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

/** Open Responses treats a keepalive as an extension, so its type may have a vendor prefix. */
export function isKeepalive(type: string): boolean {
  return type === "keepalive" || type.endsWith(":keepalive");
}
