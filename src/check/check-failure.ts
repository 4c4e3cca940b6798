import { show } from "./describe.ts";
import type { Report } from "./finding.ts";
import { isName, objectOf } from "./json.ts";
import { type Extent, isKeepalive, type StreamEvent } from "./read-events.ts";

const FLAT_FIELDS = ["code", "message", "param"];
const NESTED_FIELDS = ["type", ...FLAT_FIELDS];

/** Some clients raise only on `error` and others only on `response.failed`, so both are due. */
export function checkFailure(
  events: readonly StreamEvent[],
  report: Report,
  { isResumed, isCut }: Extent,
): void {
  const spoken = events.filter(({ type }) => !isKeepalive(type));

  for (const [index, event] of spoken.entries()) {
    if (event.type === "error") {
      checkErrorFields(event, report);

      const next = spoken[index + 1]?.type;
      if (next === undefined ? !isCut : next !== "response.failed") {
        const message = `expected response.failed next, got ${next ?? "the end of the stream"}`;
        report("error-then-failed", event.position, message);
      }
    }

    if (isResumed && index === 0) continue;

    if (event.type === "response.failed" && !spoken.some(({ type }) => type === "error")) {
      const previous = spoken[index - 1]?.type ?? "nothing";
      report("failed-after-error", event.position, `expected error before it, got ${previous}`);
    }
  }
}

function checkErrorFields({ position, body }: StreamEvent, report: Report): void {
  const nested = objectOf(body.error);

  if (!isName(nested.message) || NESTED_FIELDS.some((field) => nested[field] === undefined)) {
    const message = `expected an error with ${NESTED_FIELDS.join(", ")}, got ${show(body.error)}`;
    report("error-nested", position, message);
    return;
  }

  const field = FLAT_FIELDS.find((name) => body[name] !== nested[name]);

  if (field) {
    const message = `${field} is ${show(body[field])}, but error.${field} is ${show(nested[field])}`;
    report("error-flat", position, message);
  }
}
