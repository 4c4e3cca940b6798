import type { JsonObject } from "../../base/json.ts";
import { typeOf } from "../../base/zod-schemas.ts";
import { ApiError } from "../../protocol/errors.ts";
import { AdjustableError, type Adjustments } from "../../turn/adjustments.ts";
import { RetryableError } from "../../turn/backend.ts";
import { WorkerError } from "../failures/worker-error.ts";

/** Which kinds of thinking a model takes is told only by its refusals. Each has the next to try. */
const THINKING_REFUSALS: { sent: string; wording: RegExp; adjustments: Adjustments }[] = [
  {
    sent: "adaptive",
    wording:
      /adaptive thinking is not supported|thinking.{0,20}adaptive.{0,20}(not supported|does not match)|does not support the effort parameter/i,
    adjustments: { thinking: "budget" },
  },
  {
    sent: "enabled",
    wording: /thinking.type.enabled.{0,20}not supported/i,
    adjustments: { thinking: "level" },
  },
  {
    sent: "enabled",
    wording: /does not support thinking|must start with a thinking block/i,
    adjustments: { thinking: "omit" },
  },
  {
    sent: "disabled",
    wording: /thinking.type.disabled.{0,20}not supported/i,
    adjustments: { thinking: "omit" },
  },
];

/** Adds advice for another attempt to a refusal of the body's thinking. Other errors stay as they are. */
export function adviseOnRefusal(error: unknown, body: JsonObject): unknown {
  if (!(error instanceof ApiError) || error.kind !== "upstreamRefused") return error;
  if (error instanceof WorkerError || error instanceof RetryableError) return error;

  const { sent, adjustments } =
    THINKING_REFUSALS.find(
      (each) => each.sent === typeOf(body.thinking) && each.wording.test(error.message),
    ) ?? {};
  if (!adjustments) return error;
  return new AdjustableError(
    { subject: `thinking ${sent}`, adjustments },
    error.kind,
    error.message,
  );
}
