/** Sends a stream's next delta. Returns false when the stream needs no more steps. */
type Step = () => boolean;

const batches = new Map<number, Set<Step>>();

/**
 * Steps all streams of one pace together, as an engine decodes a batch. The steps keep to the clock
 * whatever the readers do, so one that is late does not put off the later ones.
 */
export function pace(gapMs: number, step: Step): void {
  if (batches.has(gapMs)) {
    batches.get(gapMs).add(step);
    return;
  }

  const batch = new Set([step]);
  batches.set(gapMs, batch);
  let due = performance.now() + gapMs;

  function tick(): void {
    for (const each of batch) if (!each()) batch.delete(each);
    due += gapMs;
    if (batch.size === 0) batches.delete(gapMs);
    else setTimeout(tick, Math.max(0, due - performance.now()));
  }
  setTimeout(tick, gapMs);
}
