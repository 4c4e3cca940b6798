/** What a limit's refusal says, in any of the three APIs. */
const NAMES_A_LIMIT = /limit/;
/** A response's own status comes before those of its items. */
const FIRST_STATUS = /"status":"(\w+)"/;

/**
 * Gives a reply's `outcome`, or the `problem` with it. It was "served", "shed" for lack of room, or
 * "refused" by a stated limit, which only a load that `passesLimits` may be.
 */
export function judge(reply, { passesLimits }) {
  const { path, tenant, status, retryAfter, start, isWhole, hasLeft } = reply;
  if (hasLeft) return { outcome: "served" };
  if (!isWhole) return { problem: "a living router cut a request, or never answered it" };

  if (status === 200) {
    const failure = reply.failure ?? (FIRST_STATUS.exec(start)?.[1] === "failed" && start);
    if (!failure) return { outcome: "served" };
    // A response that has begun can no longer change its status.
    if (failure.includes("overloaded")) return { outcome: "shed" };
    if (passesLimits && NAMES_A_LIMIT.test(failure)) return { outcome: "refused" };
    return { problem: "a response failed" };
  }

  const isOverload = status === (path === "messages" ? 529 : 503);
  if (isOverload || (status === 429 && tenant === "narrow")) {
    return retryAfter ? { outcome: "shed" } : { problem: `a ${status} has no Retry-After` };
  }
  const isPastLimit = [400, 413].includes(status) && NAMES_A_LIMIT.test(start);
  return isPastLimit && passesLimits ? { outcome: "refused" } : { problem: `it got a ${status}` };
}
