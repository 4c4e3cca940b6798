interface BatchLimits<Value> {
  count: number;
  /** A batch ends before the value that would take it past this size, unless that is its first. */
  bytes?: number;
  bytesOf?(value: Value): number;
}

/** Cuts a list into batches, in order. */
export function* inBatches<Value>(
  values: Iterable<Value>,
  { count, bytes = Number.POSITIVE_INFINITY, bytesOf }: BatchLimits<Value>,
): Generator<Value[]> {
  let batch: Value[] = [];
  let size = 0;

  for (const value of values) {
    const own = bytesOf?.(value) ?? 0;
    if (batch.length === count || (batch.length > 0 && size + own > bytes)) {
      yield batch;
      batch = [];
      size = 0;
    }
    batch.push(value);
    size += own;
  }
  if (batch.length > 0) yield batch;
}
