/** The values of `reasoning.effort`, from least to most. */
export const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const;

export type Effort = (typeof EFFORTS)[number];

/**
 * Every effort that can stand in for the wanted one, nearest first and beginning with itself. Of two
 * that are equally near, the higher comes first. "none" stands in for no other, since a client that
 * asked for some reasoning is better served by the engine's default than by none.
 */
export function effortsNearest(wanted: Effort): Effort[] {
  const distance = (effort: Effort) => Math.abs(EFFORTS.indexOf(effort) - EFFORTS.indexOf(wanted));
  return EFFORTS.filter((effort) => effort === wanted || effort !== "none")
    .reverse()
    .sort((one, other) => distance(one) - distance(other));
}
