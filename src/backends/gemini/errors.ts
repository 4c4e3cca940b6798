import * as z from "zod";
import { lenient } from "../../base/zod-schemas.ts";
import type { ApiError } from "../../protocol/errors.ts";
import type { ReportedError } from "../failures/reported-error.ts";
import { retryDelayIn, WorkerError } from "../failures/worker-error.ts";

/** Only a `RetryInfo` has a `retryDelay`, and only an `ErrorInfo` has a `reason`. */
const detail = z.object({ retryDelay: lenient(z.string()), reason: lenient(z.string().max(100)) });

const errorBody = z.object({
  error: z.object({ message: lenient(z.string()), details: lenient(z.array(detail)) }),
});

/** Google answers a wrong key with a 400, and a missing or a blocked one with a 403. */
const BAD_KEY = /^API key (not valid|expired)|^Your API key was reported|unregistered callers/i;

/** The reasons that are about the project behind the credentials, and not about one request. */
const UNFIT_PROJECT = /^(SERVICE_DISABLED|BILLING_DISABLED|IAM_PERMISSION_DENIED|CONSUMER_\w+)$/;

/** Reads the `details` of Google's error. Vertex may put the error in an array. */
export function readError(body: unknown): Partial<ReportedError> | undefined {
  const parsed = errorBody.safeParse(Array.isArray(body) ? body[0] : body);
  if (!parsed.success) return undefined;

  const { message = "", details = [] } = parsed.data.error;
  const reason = details.find((each) => each.reason)?.reason;
  const seconds = details.find((each) => each.retryDelay)?.retryDelay?.match(/^\d+(\.\d{1,3})?/);
  return {
    type: reason,
    isBadKey: reason?.startsWith("API_KEY_") || BAD_KEY.test(message),
    retryDelay: seconds ? retryDelayIn({ "retry-after": seconds[0] }) : undefined,
  };
}

/** Makes a failure of the worker out of a refusal that every request to this project would get. */
export function classifyError(
  { type = "" }: ReportedError,
  httpStatus: number,
  general: ApiError,
): ApiError | undefined {
  if (httpStatus !== 403 || !UNFIT_PROJECT.test(type)) return undefined;
  return new WorkerError("unfit", "upstreamRefused", general.message);
}
